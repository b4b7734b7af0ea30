#include "expr/gpu/statements.hpp"

#include <fmt/format.h>

namespace sennit::expr {
namespace {

struct Formula {
  std::string_view name;
  std::string_view for_floats;
  std::string_view for_integers;
};

const Formula& formula_of(Op op) {
#define SENNIT_BOTH(name, for_floats, for_integers) {#name, #for_floats, #for_integers},
#define SENNIT_ONE(name, expression) {#name, #expression, #expression},
  static constexpr Formula formulas[] = {SENNIT_OPS(SENNIT_BOTH, SENNIT_ONE, SENNIT_ONE)};
  return formulas[static_cast<int>(op) - static_cast<int>(Op::less)];
}

/// Values of the working types are held as numbers, and all others as their bits.
std::string held_as(DType type) {
  if (type != working_type(type)) return std::string(gpu::storage_type(type));
  if (is_floating(type)) return type == DType::float32 ? "float" : "double";
  return fmt::format("{}{}", kind_of(type) == Kind::signed_integer ? 'i' : 'u', 8 * size_of(type));
}

std::string from_bits(DType type, const std::string& bits) {
  if (type != working_type(type)) return fmt::format("({})({})", held_as(type), bits);
  return fmt::format("({})read_{}({})", held_as(type), to_string(type), bits);
}

std::string to_bits(DType type, const std::string& value) {
  if (type == DType::float32) return "float_bits(" + value + ")";
  if (type == DType::float64) return "double_bits(" + value + ")";
  return fmt::format("({}){}", gpu::storage_type(type), value);
}

}  // namespace

std::string Statements::value(int index) {
  const std::string type = held_as(program_.code[index].type);
  if (!is_shared_by_pairs(index))
    return fmt::format(" \\\n  const {} v{} = {};", type, index, formula_for(index));
  // The even element computes the value and the odd one reuses it. NVIDIA's compiler does not see
  // that a pair of normal deviates needs only one logarithm and one root.
  variables_.insert(fmt::format(" {} pair{};", type, index));
  return fmt::format(" \\\n  const {0} v{1} = j % 2 == 0 ? pair{1} = {2} : pair{1};", type, index,
                     formula_for(index));
}

bool Statements::is_shared_by_pairs(int index) {
  const Instruction& instruction = program_.code[index];
  const auto is_shared = [&](int arg) { return shared_by_pairs_.contains(arg); };
  const auto is_same = [&](int arg) {
    return arg == none || program_.code[arg].op == Op::scalar || is_shared(arg);
  };
  const bool follows = instruction.op != Op::gather && instruction.op != Op::row_fold &&
                       std::ranges::any_of(instruction.args, is_shared) &&
                       std::ranges::all_of(instruction.args, is_same);
  if (follows || (instruction.op == Op::random_pair && shares_a_block(instruction)))
    shared_by_pairs_.insert(index);
  return is_shared(index);
}

std::string Statements::sink(int k) {
  const Sink& sink = program_.sink_of(k);
  const DType type = program_.operand_types[k];
  if (sink.action == Action::reduce)
    return fmt::format(" \\\n  sums{0}[j] = {1}(sums{0}[j], v{2}, 0);", k,
                       fold_function(sink.fold, type), sink.value);
  const std::string value = sink.imag == none ? bits(sink.value)
                                              : fmt::format("make_{}({}, {})", to_string(type),
                                                            bits(sink.value), bits(sink.imag));
  if (sink.action == Action::store)
    return fmt::format(" \\\n  PUT({}, out{}, j, {});", storage(k), k, value);
  return fmt::format(" \\\n  *(GLOBAL {0}*)(p{1} + start[{1}]) = {2};", storage(k), k, value);
}

std::string Statements::loaded(int k) const {
  return fmt::format(" X({}, {}, {})", k, storage(k), is_uniform(k) ? "1" : "VECTOR");
}

std::string Statements::stored(int k) const { return fmt::format(" X({}, {})", k, storage(k)); }

std::string Statements::fold(int number, Op op, DType type) {
  const std::string identity =
      from_bits(type, fmt::format("({}){}UL", gpu::storage_type(type), identity_of(op, type)));
  return fmt::format("{}, {}, {}, {}", number, held_as(type), fold_function(op, type), identity);
}

std::string Statements::fetcher(DType type) {
  std::string name = fmt::format("{}_from_lane", to_string(type));
  const std::string whole =
      size_of(type) == 8 ? "join_words(low, word_from_lane((u32)(bits >> 32), lane, exchange))"
                         : "low";
  functions_.insert(fmt::format(
      "FUNCTION {0} {1}({0} x, u32 lane, IN_SHARED u32* exchange) {{\n  const u64 bits = {2};\n"
      "  const u32 low = word_from_lane((u32)bits, lane, exchange);\n  return {3};\n}}\n",
      held_as(type), name, to_bits(type, "x"), from_bits(type, whole)));
  return name;
}

std::string Statements::functions() const {
  std::string text;
  for (const std::string& function : functions_) text += function;
  text += "#define SLOT_VARIABLES";
  for (const std::string& variable : variables_) text += variable;
  text += '\n';
  return text;
}

std::string Statements::bits(int instruction) const {
  return to_bits(program_.code[instruction].type, fmt::format("v{}", instruction));
}

std::string Statements::function_for(Op op, DType type) {
  const Formula& formula = formula_of(op);
  std::string name = fmt::format("{}_{}", formula.name, to_string(type));
  const std::string held = held_as(type);
  functions_.insert(fmt::format(
      "FUNCTION {0} {1}({2} a, {2} b, {3} c) {{\n  typedef {2} T;\n  typedef {4} U;\n  const int "
      "IS_SIGNED = {5:d}, WIDTH = {6};\n  return ({0})({7});\n}}\n",
      is_test(op) ? "i32" : held, name, held, op == Op::select ? "i32" : held,
      gpu::storage_type(type), kind_of(type) == Kind::signed_integer, 8 * size_of(type),
      is_floating(type) ? formula.for_floats : formula.for_integers));
  return name;
}

std::string Statements::fold_function(Op op, DType type) {
  const std::string general = function_for(op, type);
  const bool has_own = type == DType::float32 && (op == Op::minimum || op == Op::maximum);
  return has_own ? fmt::format("fold_{}", formula_of(op).name) : general;
}

std::string Statements::element_of(const Instruction& instruction) const {
  const int k = instruction.source;
  const std::string whole =
      instruction.op == Op::load
          ? fmt::format("ELEMENT({}, in{}[u], {})", storage(k), k, is_uniform(k) ? "0" : "j")
          : fmt::format(
                "*(GLOBAL const {0}*)(p{1} + (at[u][{1}] + j * ELEMENT_STRIDE({1})) + v{2})",
                storage(k), k, instruction.args[0]);
  const DType type = program_.operand_types[k];
  if (!is_complex(type)) return from_bits(type, whole);
  return from_bits(
      instruction.type,
      fmt::format("{}_of_{}({})", instruction.part == 0 ? "real" : "imag", to_string(type), whole));
}

bool Statements::feeds_only_arithmetic(int index) const {
  const auto passes_bits_on = [&](const Instruction& user) {
    const Op op = user.op == Op::row_fold ? static_cast<Op>(user.part) : user.op;
    const bool is_arithmetic = op == Op::add || op == Op::subtract || op == Op::multiply ||
                               op == Op::divide || op == Op::convert || is_test(op);
    return !is_arithmetic && std::ranges::count(user.args, index) > 0;
  };
  const auto stores_it = [&](const Sink& sink) {
    return sink.value == index || sink.imag == index;
  };
  return std::ranges::none_of(program_.code, passes_bits_on) &&
         std::ranges::none_of(program_.sinks, stores_it);
}

bool Statements::shares_a_block(const Instruction& instruction) const {
  if ((instruction.op != Op::random_word && instruction.op != Op::random_pair) ||
      variant_.vector < 4)
    return false;
  const Instruction& converted = program_.code[instruction.args[0]];
  if (converted.op != Op::convert) return false;
  const Instruction& places = program_.code[converted.args[0]];
  return places.op == Op::position && (variant_.aligned >> places.source & 1) != 0;
}

std::string Statements::formula_for(int index) {
  const Instruction& instruction = program_.code[index];
  const auto [op, type, part, source, args] = instruction;
  if (op == Op::load || op == Op::gather) return element_of(instruction);
  if (shares_a_block(instruction)) {
    variables_.insert(fmt::format(" u32 block{}[4];", index));
    return fmt::format(
        "(j % 4 == 0 ? philox_block(v{1} >> 2, v{2}, v{3}, block{0}) : (void)0, {4})", index,
        args[0], args[1], args[2],
        op == Op::random_word
            ? fmt::format("block{}[j % 4]", index)
            : fmt::format("join_words(block{0}[j & 2], block{0}[(j & 2) + 1])", index));
  }
  if (op == Op::position)
    return fmt::format("WORD({0}) + at[u][{0}] + {1}", source, is_uniform(source) ? "0" : "j");
  if (op == Op::row_fold) return fmt::format("total{}", index);
  if (op == Op::scalar) return from_bits(type, fmt::format("SCALAR({})", source));
  if (op == Op::reinterpret) return from_bits(type, bits(args[0]));
  const DType from = program_.code[args[0]].type;
  // A conversion normally makes every NaN the canonical one. Widening can skip that if only
  // arithmetic reads the result, since arithmetic makes a NaN of its own anyway.
  if (op == Op::convert && is_floating(from) && size_of(type) > size_of(from) &&
      type == working_type(type) && feeds_only_arithmetic(index)) {
    const std::string single = fmt::format("read_{}({})", to_string(from), bits(args[0]));
    return type == DType::float32 ? single : fmt::format("widen({})", single);
  }
  if (op == Op::convert) {
    const std::string name = fmt::format("{}_to_{}", to_string(from), to_string(type));
    functions_.insert(gpu::conversion_function(name, {from, type}));
    return from_bits(type, fmt::format("{}({}, 0)", name, bits(args[0])));
  }
  const auto arg = [](int each) { return each == none ? "0" : fmt::format("v{}", each); };
  return fmt::format("{}({}, {}, {})", function_for(op, from), arg(args[0]), arg(args[1]),
                     arg(args[2]));
}

}  // namespace sennit::expr
