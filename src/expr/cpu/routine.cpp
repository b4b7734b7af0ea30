#include "expr/cpu/routine.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::expr {
namespace {

/// Each argument once for each time that the instruction names it.
std::span<Operation* const> used_by(const Operation& operation) {
  const auto absent = operation.paired ? 0 : std::ranges::count(operation.instruction->args, none);
  return std::span(operation.args).first(operation.args.size() - absent);
}

/// Takes over an argument that nothing else uses, which saves storing and loading its values.
void pair_with_argument(Operation& outer) {
  for (const int side : {0, 1}) {
    Operation* const inner = outer.args[side];
    if (inner == nullptr || inner->uniform || inner->paired || inner->uses != 1) continue;
    const Loop loop = paired_loop_for({inner->instruction->op, outer.instruction->op, side == 1},
                                      outer.instruction->type);
    if (loop == nullptr) continue;
    outer.args = {inner->args[0], inner->args[1], outer.args[1 - side]};
    outer.loop = loop;
    outer.paired = true;
    inner->uses = 0;
    return;
  }
}

}  // namespace

void Routine::decode(const Pass& pass) {
  const std::vector<Instruction>& code = pass.program.code;
  operations.assign(code.size(), {});
  if (registers_.size() < code.size()) registers_.resize(code.size());
  used_registers_ = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    Operation& operation = operations[i];
    operation.instruction = &instruction;
    operation.result = &operation;
    operation.size = size_of(instruction.type);
    operation.uniform =
        !uses_operand(instruction.op) ||
        std::ranges::count(pass.at[instruction.source].strides, 0) == pass.shape.size();
    for (std::size_t k = 0; k < instruction.args.size(); ++k) {
      const int arg = instruction.args[k];
      operation.args[k] = arg == none ? operation.args[0] : &operations[arg];
      operation.uniform = operation.uniform && (arg == none || operations[arg].uniform);
    }
    const DType from =
        instruction.args[0] == none ? instruction.type : code[instruction.args[0]].type;
    if (instruction.op == Op::convert)
      operation.convert.emplace(Conversion{from, instruction.type});
    if (instruction.op > Op::reinterpret) operation.loop = loop_for(instruction.op, from);
    if (operation.uniform)
      operation.values = operation.buffer = registers_[used_registers_++].bytes;
  }
}

void Routine::complete(const Program& program) {
  skip_uniform_choices();
  count_uses(program);
  const auto is_needed = [](const Operation& each) { return !each.uniform && each.uses > 0; };
  for (Operation& operation : operations) {
    if (is_needed(operation)) pair_with_argument(operation);
  }
  varying.clear();
  for (Operation& operation : operations) {
    if (is_needed(operation)) varying.push_back(&operation);
  }
  assign_registers();
}

void Routine::skip_uniform_choices() {
  for (Operation& operation : operations) {
    for (Operation*& arg : operation.args) arg = arg == nullptr ? arg : arg->result;
    if (operation.instruction->op != Op::select || !operation.args[2]->uniform) continue;
    i32 condition = 0;
    std::memcpy(&condition, operation.args[2]->values, sizeof(condition));
    operation.result = operation.args[condition != 0 ? 0 : 1];
  }
}

void Routine::count_uses(const Program& program) {
  for (const Sink& sink : program.sinks) {
    for (const int value : {sink.value, sink.imag}) {
      if (value == none) continue;
      ++operations[value].result->uses;
      // Another sink may be about to overwrite the operand.
      operations[value].result->copies = program.sinks[0].action == Action::store;
    }
  }
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    if (operation->uses == 0) continue;
    for (Operation* arg : used_by(*operation)) ++arg->uses;
  }
}

void Routine::assign_registers() {
  std::array<std::byte*, max_instructions> idle;
  std::size_t idle_count = 0;
  const auto is_reusable = [](const Operation& each) {
    return !each.uniform && each.instruction->op != Op::load;
  };
  for (Operation* operation : varying) {
    operation->values = operation->buffer = is_reusable(*operation) && idle_count > 0
                                                ? idle[--idle_count]
                                                : registers_[used_registers_++].bytes;
    for (Operation* arg : used_by(*operation)) {
      if (--arg->uses == 0 && is_reusable(*arg)) idle[idle_count++] = arg->buffer;
    }
  }
}

}  // namespace sennit::expr
