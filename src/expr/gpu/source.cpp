// Writing a program out as the macros that the skeletons are filled with. See slots.h.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "expr/gpu/plan.hpp"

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

class Writer {
 public:
  Writer(const Program& program, const Variant& variant) : program_(program), variant_(variant) {}

  std::string text() {
    for (int k = 0; k < program_.inputs(); ++k) write_input(k);
    for (int i = 0; i < std::ssize(program_.code); ++i) {
      compute_ += fmt::format(" \\\n  const {} v{} = {};", held_as(program_.code[i].type), i,
                              value_of(program_.code[i]));
    }
    for (int k = program_.inputs(); k < program_.operands(); ++k)
      write_sink(k, program_.sink_of(k));
    std::string text;
    for (const std::string& function : functions_) text += function;
    return text + fmt::format(
                      "#define BUFFERS(X){}\n#define LOADED(X){}\n#define STAGED(X){}\n#define "
                      "STORED(X){}\n#define REDUCED(X){}\n#define COMPUTE(u, j){}\n",
                      buffers_, loaded_, staged_, stored_, reduced_, compute_);
  }

 private:
  std::string_view storage(int operand) const {
    return gpu::storage_type(program_.operand_types[operand]);
  }
  bool is_uniform(int operand) const { return (variant_.uniform >> operand & 1) != 0; }
  std::string bits(int instruction) const {
    return to_bits(program_.code[instruction].type, fmt::format("v{}", instruction));
  }

  void write_input(int k) {
    const auto reads = [&](const Instruction& each) {
      return uses_operand(each.op) && each.source == k;
    };
    const Op op = std::ranges::find_if(program_.code, reads)->op;
    if (op != Op::position) buffers_ += fmt::format(" X({})", k);
    if (op != Op::load) return;
    if ((variant_.staged >> k & 1) != 0) {
      staged_ += fmt::format(" X({}, {})", k, storage(k));
    } else {
      loaded_ += fmt::format(" X({}, {}, {})", k, storage(k), is_uniform(k) ? "1" : "VECTOR");
    }
  }

  std::string function_for(Op op, DType type) {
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

  std::string element_of(const Instruction& instruction) const {
    const int k = instruction.source;
    const std::string whole =
        instruction.op == Op::load
            ? fmt::format("ELEMENT({}, in{}[u], {})", storage(k), k, is_uniform(k) ? "0" : "j")
            : fmt::format("*(GLOBAL const {}*)(p{} + at[u][{}] + v{})", storage(k), k, k,
                          instruction.args[0]);
    const DType type = program_.operand_types[k];
    if (!is_complex(type)) return from_bits(type, whole);
    return from_bits(instruction.type,
                     fmt::format("{}_of_{}({})", instruction.part == 0 ? "real" : "imag",
                                 to_string(type), whole));
  }

  std::string value_of(const Instruction& instruction) {
    const auto [op, type, part, source, args] = instruction;
    if (op == Op::load || op == Op::gather) return element_of(instruction);
    if (op == Op::position)
      return fmt::format("WORD({0}) + at[u][{0}] + {1}", source, is_uniform(source) ? "0" : "j");
    if (op == Op::scalar) return from_bits(type, fmt::format("SCALAR({})", source));
    if (op == Op::reinterpret) return from_bits(type, bits(args[0]));
    const DType from = program_.code[args[0]].type;
    if (op == Op::convert) {
      const std::string name = fmt::format("{}_to_{}", to_string(from), to_string(type));
      functions_.insert(gpu::conversion_function(name, {from, type}));
      return from_bits(type, fmt::format("{}({}, 0)", name, bits(args[0])));
    }
    const auto arg = [](int index) { return index == none ? "0" : fmt::format("v{}", index); };
    return fmt::format("{}({}, {}, {})", function_for(op, from), arg(args[0]), arg(args[1]),
                       arg(args[2]));
  }

  void write_sink(int k, const Sink& sink) {
    const DType type = program_.operand_types[k];
    const std::string value = sink.imag == none ? bits(sink.value)
                                                : fmt::format("make_{}({}, {})", to_string(type),
                                                              bits(sink.value), bits(sink.imag));
    buffers_ += fmt::format(" X({})", k);
    compute_ += " \\\n  ";
    if (sink.action == Action::store) {
      stored_ += fmt::format(" X({}, {})", k, storage(k));
      compute_ += fmt::format("PUT({}, out{}, j, {});", storage(k), k, value);
    } else if (sink.action == Action::reduce) {
      const std::string fold = function_for(sink.fold, type);
      const std::string identity =
          from_bits(type, fmt::format("({}){}UL", storage(k), identity_of(sink.fold, type)));
      reduced_ += fmt::format(" X({}, {}, {}, {})", k, held_as(type), fold, identity);
      compute_ += fmt::format("sums{0}[j] = {1}(sums{0}[j], v{2}, 0);", k, fold, sink.value);
    } else {
      const std::string place = fmt::format("p{0} + at[u][{0}] + v{1}", k, sink.place);
      compute_ += fmt::format("if (v{} != {}L) ", sink.place, skipped_place);
      compute_ += sink.action == Action::scatter
                      ? fmt::format("*(GLOBAL {}*)({}) = {};", storage(k), place, value)
                      : fmt::format("keep_maximum((GLOBAL i32*)({}), v{});", place, sink.value);
    }
  }

  const Program& program_;
  const Variant& variant_;
  std::set<std::string> functions_;
  std::string buffers_;
  std::string loaded_;
  std::string staged_;
  std::string stored_;
  std::string reduced_;
  std::string compute_;
};

}  // namespace

gpu::Source source_of(const Program& program, const Variant& variant) {
  constexpr std::array names{"map", "map_rows", "map_tiles", "reduce", "reduce_short"};
  const std::string name = names[static_cast<int>(variant.skeleton)];
  std::string steps;
  for (int k = 0; k < program.operands(); ++k) {
    const bool moves = (variant.uniform >> k & 1) == 0;
    steps += fmt::format("{},", moves ? variant.vector * size_of(program.operand_types[k]) : 0);
  }
  gpu::Source source(name);
  return source.define("index_t", variant.wide_indices ? "i64" : "i32")
      .define("WIDE", variant.wide_indices)
      .define("THREADS", i64{1} << variant.log_threads)
      .define("OPERANDS", program.operands())
      .define("RANK", variant.rank)
      .define("KEPT_RANK", variant.kept_rank)
      .define("VECTOR", variant.vector)
      .define("UNROLL", variant.unroll)
      .define("LENGTH", variant.length)
      .define("SLOT_STEPS", steps)
      .define("INNER_REDUCED", variant.inner_reduced)
      .define("WORDS", variant.words_in_buffer ? 0 : variant.words)
      .include("expr/integer_ops.h")
      .append(Writer(program, variant).text())
      .include("expr/gpu/arguments.h")
      .include("expr/gpu/slots.h")
      .include("expr/gpu/" + name + ".cl");
}

}  // namespace sennit::expr
