// Writing a program out as the macros that fill in a skeleton, one of the .cl kernels in this
// folder. See slots.h.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "expr/gpu/statements.hpp"

namespace sennit::expr {
namespace {

std::string macro(std::string_view head, std::string_view body) {
  return fmt::format("#define {}{}\n", head, body);
}

/// Returns how an input is read (load, gather or position), going by the first instruction to use
/// it.
Op use_of(const Program& program, int operand) {
  return std::ranges::find_if(program.code,
                              [&](const Instruction& each) {
                                return uses_operand(each.op) && each.source == operand;
                              })
      ->op;
}

/// Returns the macros that every skeleton takes. The count `operands` leaves out a row chain's last
/// operand, which has no memory and only marks the reduced axes.
std::string operand_macros(const Program& program, int operands, const Statements& statements) {
  std::string buffers;
  std::string stored;
  for (int k = 0; k < operands; ++k) {
    if (k >= program.inputs() || use_of(program, k) != Op::position)
      buffers += fmt::format(" X({})", k);
    if (k >= program.inputs() && program.sink_of(k).action == Action::store)
      stored += statements.stored(k);
  }
  return macro("BUFFERS(X)", buffers) + macro("STORED(X)", stored);
}

std::string plain_macros(const Program& program, const Variant& variant, Statements& statements) {
  std::string loaded;
  std::string staged;
  std::string reduced;
  std::string compute;
  for (int k = 0; k < program.inputs(); ++k) {
    if (use_of(program, k) != Op::load) continue;
    (variant.staged >> k & 1) != 0 ? staged += statements.stored(k)
                                   : loaded += statements.loaded(k);
  }
  for (int i = 0; i < std::ssize(program.code); ++i) compute += statements.value(i);
  for (int k = program.inputs(); k < program.operands(); ++k) {
    compute += statements.sink(k);
    if (program.is_reduction(k))
      reduced += fmt::format(" X({})",
                             statements.fold(k, program.sink_of(k).fold, program.operand_types[k]));
  }
  return operand_macros(program, program.operands(), statements) + macro("LOADED(X)", loaded) +
         macro("STAGED(X)", staged) + macro("REDUCED(X)", reduced) +
         macro("COMPUTE(u, j)", compute);
}

/// Writes the macros of row_phases.h.
class PhaseWriter {
 public:
  PhaseWriter(const Program& program, const Variant& variant, Statements& statements)
      : program_(program), variant_(variant), statements_(statements) {}

  std::string text() {
    // A value's phase is the number of row folds that must finish, one after another, before it is
    // known.
    std::vector<int> phases;
    for (const Instruction& instruction : program_.code) {
      int phase = 0;
      for (const int arg : instruction.args) phase = std::max(phase, arg == none ? 0 : phases[arg]);
      phases.push_back(instruction.op == Op::row_fold ? phase + 1 : phase);
    }
    std::string names;
    for (int phase = 1; phase <= std::ranges::max(phases); ++phase) {
      names += fmt::format(" X({})", phase);
      write_folds(phase, phases);
    }
    write_sinks(Action::store, "LAST", "COMPUTE_LAST");
    write_sinks(Action::store_for_row, "ROW", "STORE_FOR_ROW");
    std::string held;
    for (int k = 0; k < program_.inputs(); ++k) held += is_held(k) ? statements_.loaded(k) : "";
    return text_ + operand_macros(program_, program_.operands() - 1, statements_) +
           macro("STAGED(X)", held) + macro("PHASES(X)", names);
  }

 private:
  bool is_held(int operand) const { return (variant_.staged >> operand & 1) != 0; }

  void write_folds(int phase, const std::vector<int>& phases) {
    std::vector<int> terms;
    std::string folds;
    std::string additions;
    for (int i = 0; i < std::ssize(phases); ++i) {
      const auto [op, type, part, source, args] = program_.code[i];
      if (op != Op::row_fold || phases[i] != phase) continue;
      terms.push_back(args[0]);
      const bool is_extreme = is_floating(type) && static_cast<Op>(part) >= Op::minimum;
      const char* is_ordered = !is_extreme ? "0" : type == DType::float32 ? "!HAS_AMPERE_PTX" : "1";
      folds += fmt::format(" X({}, {}, {})", statements_.fold(i, static_cast<Op>(part), type),
                           statements_.fetcher(type), is_ordered);
      additions += fmt::format(" \\\n  slot{0} = j == 0 ? v{2} : {1}(slot{0}, v{2}, 0);", i,
                               statements_.fold_function(static_cast<Op>(part), type), args[0]);
    }
    text_ += macro(fmt::format("FOLDS_{}(X)", phase), folds);
    write_phase(std::to_string(phase), fmt::format("COMPUTE_{}", phase), terms, additions);
  }

  void write_sinks(Action action, std::string_view phase, std::string_view name) {
    std::vector<int> values;
    std::string stores;
    for (int k = program_.inputs(); k < program_.operands(); ++k) {
      const Sink& sink = program_.sink_of(k);
      if (sink.action != action) continue;
      values.insert(values.end(), {sink.value, sink.imag});
      stores += statements_.sink(k);
    }
    write_phase(phase, name, values, stores);
  }

  /// Computes the values from the inputs and the finished folds, and then runs `ending`.
  void write_phase(std::string_view phase, std::string_view name, const std::vector<int>& values,
                   std::string_view ending) {
    std::set<int> needed(values.begin(), values.end());
    for (int i = static_cast<int>(program_.code.size()) - 1; i >= 0; --i) {
      const Instruction& instruction = program_.code[i];
      if (needed.contains(i) && instruction.op != Op::row_fold)
        needed.insert(instruction.args.begin(), instruction.args.end());
    }
    needed.erase(none);
    std::string compute;
    std::set<int> inputs;
    for (const int i : needed) {
      compute += statements_.value(i);
      if (program_.code[i].op == Op::load) inputs.insert(program_.code[i].source);
    }
    std::string held;
    std::string others;
    for (const int k : inputs) (is_held(k) ? held : others) += statements_.loaded(k);
    text_ += macro(fmt::format("RELOADED_{}(X)", phase), held) +
             macro(fmt::format("LOADED_{}(X)", phase), others) +
             macro(fmt::format("{}(u, j)", name), compute + std::string(ending));
  }

  const Program& program_;
  const Variant& variant_;
  Statements& statements_;
  std::string text_;
};

}  // namespace

gpu::Source source_of(const Program& program, const Variant& variant) {
  constexpr std::array names{"map",          "map_rows",     "map_tiles",     "reduce",
                             "reduce_short", "reduce_pairs", "resident_rows", "packed_rows"};
  const std::string name = names[static_cast<int>(variant.skeleton)];
  std::string steps;
  for (int k = 0; k < program.operands(); ++k) {
    const bool moves = (variant.uniform >> k & 1) == 0;
    steps += fmt::format("{},", moves ? variant.vector * size_of(program.operand_types[k]) : 0);
  }
  const bool is_resident = variant.skeleton >= Skeleton::resident_rows;
  Statements statements(program, variant);
  const std::string macros = is_resident ? PhaseWriter(program, variant, statements).text()
                                         : plain_macros(program, variant, statements);
  gpu::Source source(name);
  source.define("index_t", variant.wide_indices ? "i64" : "i32")
      .define("WIDE", variant.wide_indices)
      .define("THREADS", i64{1} << variant.log_threads)
      .define("OPERANDS", program.operands())
      .define("RANK", variant.rank)
      .define("KEPT_RANK", variant.kept_rank)
      .define("INNER_AXIS", variant.inner_reduced ? variant.kept_rank : 0)
      .define("ROW_CONSTANT", variant.row_constant)
      .define("VECTOR", variant.vector)
      .define("UNROLL", variant.unroll)
      .define("LENGTH", variant.length)
      .define("SLOT_STEPS", steps)
      .define("INNER_REDUCED", variant.inner_reduced)
      .define("WORDS", variant.words_in_buffer ? 0 : variant.words)
      .include("expr/integer_ops.h");
  if (is_resident)
    source.define("TEAM", variant.team)
        .define("DENSE_ROWS", variant.has_dense_rows)
        .define("UNROLLS", true)
        .include("gpu/kernels/warp.h");
  source.append(statements.functions() + macros)
      .include("expr/gpu/arguments.h")
      .include("expr/gpu/slots.h");
  if (is_resident) source.include("expr/gpu/row_phases.h");
  return source.include("expr/gpu/" + name + ".cl");
}

}  // namespace sennit::expr
