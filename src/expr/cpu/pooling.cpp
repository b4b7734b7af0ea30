#include "expr/cpu/pooling.hpp"

#include "expr/cpu/run.hpp"
#include "expr/pass.hpp"

namespace sennit::expr::host {
namespace {

/// Returns the number of elements that each result folds.
i64 window_size(const Pass& pass) { return product(permuted(pass.shape, pass.axes(true))); }

bool is_pooling(const Pass& pass) {
  // On Zen 5, windows of 3 x 3 gain nothing, and a reduction is faster if its blocks, which are
  // the last two axes, are large.
  constexpr i64 largest_window = 8;
  constexpr i64 largest_block = 256;
  const Program& program = pass.program;
  if (pass.tile != nullptr || program.sinks.size() > 1 || pass.axes(true).size() < 2) return false;
  const i64 window = window_size(pass);
  const i64 block = pass.shape.back() * pass.shape[pass.shape.size() - 2];
  return product(pass.shape) >= least_rewritten_elements() && window <= largest_window &&
         block <= largest_block && window * program.inputs() < max_operands &&
         window * (std::ssize(program.code) + 1) <= max_instructions;
}

/// Returns a program with a copy of the code and of the inputs for each element of the window.
Program unrolled(const Program& program, i64 window) {
  const Sink& sink = program.sinks[0];
  Program result;
  result.scalars = program.scalars;
  i32 total = none;
  for (i64 element = 0; element < window; ++element) {
    const auto first = static_cast<i32>(result.code.size());
    for (Instruction instruction : program.code) {
      for (i32& arg : instruction.args) arg = arg == none ? none : first + arg;
      if (uses_operand(instruction.op)) instruction.source += result.operands();
      result.code.push_back(instruction);
    }
    result.operand_types.insert(result.operand_types.end(), program.operand_types.begin(),
                                program.operand_types.end() - 1);
    const i32 term = first + sink.value;
    if (total != none)
      result.code.push_back({sink.fold, result.code[term].type, 0, none, {total, term, none}});
    total = total == none ? term : static_cast<i32>(result.code.size()) - 1;
  }
  result.operand_types.push_back(program.operand_types.back());
  result.sinks.push_back({.value = total});
  return result;
}

}  // namespace

bool run_as_pooling(const Pass& pass) {
  if (!is_pooling(pass)) return false;
  const i64 window = window_size(pass);
  const int inputs = pass.program.inputs();
  const Dims reduced = pass.axes(true);
  const Program program = unrolled(pass.program, window);
  Pass formula(program, pass.scalars, pass.shape);
  for (const i64 axis : reduced) formula.shape[axis] = 1;
  for (int k = 0; k < program.inputs(); ++k) {
    formula.arrays[k] = pass.arrays[k % inputs];
    formula.at[k] = pass.at[k % inputs];
    i64 element = k / inputs;
    for (const i64 axis : reduced) {
      formula.at[k].offset += element % pass.shape[axis] * formula.at[k].strides[axis];
      element /= pass.shape[axis];
    }
  }
  formula.arrays[program.inputs()] = pass.arrays[inputs];
  formula.at[program.inputs()] = pass.at[inputs];
  simplify(formula);
  map(formula);
  return true;
}

}  // namespace sennit::expr::host
