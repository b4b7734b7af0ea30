#include "expr/listing.hpp"

#include <algorithm>

#include "sennit/views.hpp"

namespace sennit::expr {

Placement row_major_placement(const Dims& shape, DType type) {
  Placement placement{0, row_major_strides(shape)};
  for (i64& stride : placement.strides) stride *= size_of(type);
  return placement;
}

int Listing::add(const NodePtr& node) {
  if (!node) return none;
  if (const auto known = visited_.find(node.get()); known != visited_.end()) return known->second;
  const Instruction instruction =
      describe(*node, {add(node->args[0]), add(node->args[1]), add(node->args[2])});
  const auto [entry, is_new] = numbered_.try_emplace(instruction, static_cast<int>(code.size()));
  if (is_new) code.push_back(instruction);
  return visited_[node.get()] = entry->second;
}

// This is not inlined, to keep its locals out of the stack frames of the recursive `add`.
[[gnu::noinline]] Instruction Listing::describe(const Node& node, const std::array<i32, 3>& args) {
  if (node.array)
    return {node.op, node.type, node.part, operand_for(*node.array, node.reach), args};
  if (node.op != Op::scalar) return {node.op, node.type, 0, none, args};
  return {Op::scalar, node.type, 0, scalar_for(node)};
}

int Listing::scalar_for(const Node& node) {
  const int fresh = static_cast<int>(scalars.size());
  // Only uses of the same parameter share a scalar. If equal constants did too, the program would
  // change, and be compiled again, whenever two happened to be equal.
  if (const Number& number = node.number; number.parameter != none) {
    const auto [entry, is_new] =
        parameter_scalars_.try_emplace({number.parameter, number.type, node.part}, fresh);
    if (!is_new) return entry->second;
  }
  scalars.push_back({node.number, node.part});
  return fresh;
}

int Listing::add_slot(Slot slot) {
  slots.push_back(std::move(slot));
  return static_cast<int>(slots.size()) - 1;
}

// Equal reductions share a slot, as do the means in `(x - mean(x)) / std(x)`.
int Listing::slot_of_stage(const Stage& stage, const Sink& sink, const Guard& guard) {
  const bool can_be_shared = stage.fold && guard.slot == none;
  for (auto [entry, end] = reductions_.equal_range(sink.value); can_be_shared && entry != end;
       ++entry) {
    const Task& known = tasks[entry->second];
    if (known.sink.fold == sink.fold && known.shape == stage.shape &&
        slots[known.slot].shape == stage.result_shape)
      return known.slot;
  }
  if (can_be_shared) reductions_.emplace(sink.value, tasks.size());
  const int slot = add_slot(
      {.kind = Slot::Kind::temporary, .type = stage.value->type, .shape = stage.result_shape});
  tasks.push_back({stage.shape, sink, slot, guard});
  return slot;
}

int Listing::slot_for(const Array& array) {
  const Storage& storage = ArrayAccess::storage(array);
  if (const auto known = visited_.find(&storage); known != visited_.end()) return known->second;
  const Placeholder* placeholder = placeholder_of(array);
  int slot = 0;
  if (placeholder == nullptr) {
    slot = add_slot(
        {Slot::Kind::fixed, none, restride(array, array.dtype(), {}, {}, -array.byte_offset())});
  } else if (const auto& stage = placeholder->stage) {
    const Sink sink{.value = add(stage->value),
                    .action = stage->fold ? Action::reduce : Action::store,
                    .fold = stage->fold.value_or(Op::add)};
    Guard guard;
    if (stage->primary && guards_fallbacks_)
      guard = {slot_for(*stage->primary->array), stage->least_primary};
    slot = slot_of_stage(*stage, sink, guard);
  } else if (const auto& call = placeholder->call) {
    Task task{call->shape, {}, none, {}, &*call};
    for (const auto& [input, shape] : call->inputs)
      task.inputs.push_back(operand_for(broadcast_to(*input->array, shape)));
    slot = task.slot =
        add_slot({.kind = Slot::Kind::temporary, .type = call->type, .shape = call->shape});
    tasks.push_back(std::move(task));
  } else {
    slot = add_slot({placeholder->parameter == none ? Slot::Kind::positions : Slot::Kind::parameter,
                     placeholder->parameter});
  }
  return visited_[&storage] = slot;
}

int Listing::operand_for(const Array& array, Range reach) {
  const Operand operand{slot_for(array), array.dtype(), array.shape(), placement_of(array), reach};
  auto hash = static_cast<u64>(operand.slot);
  const auto mix = [&](i64 value) { hash = hash * 0x9E3779B97F4A7C15 + static_cast<u64>(value); };
  mix(operand.placement.offset);
  std::ranges::for_each(operand.shape, mix);
  for (auto [entry, end] = operands_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Operand& known = operands[entry->second];
    if (known.slot == operand.slot && known.placement.offset == operand.placement.offset &&
        known.type == operand.type && known.reach.begin == reach.begin &&
        known.reach.end == reach.end && known.shape == operand.shape &&
        known.placement.strides == operand.placement.strides)
      return entry->second;
  }
  operands.push_back(operand);
  return operands_by_hash_.emplace(hash, static_cast<int>(operands.size()) - 1)->second;
}

Subgraph Listing::subgraph_for(std::span<const Task* const> roots) const {
  Subgraph found;
  instruction_marks_.resize(code.size());
  operand_marks_.resize(operands.size());
  const auto is_new = [mark = ++mark_](int& last) { return std::exchange(last, mark) != mark; };
  const auto visit = [&](const auto& self, int index) -> void {
    if (index == none || !is_new(instruction_marks_[index])) return;
    const Instruction& instruction = code[index];
    for (const int arg : instruction.args) self(self, arg);
    if (uses_operand(instruction.op) && is_new(operand_marks_[instruction.source]))
      ++found.operands;
    found.scalars += instruction.op == Op::scalar ? 1 : 0;
    found.instructions.push_back(index);
  };
  for (const Task* task : roots) {
    for (const int root : {task->sink.value, task->sink.imag}) visit(visit, root);
  }
  return found;
}

Subgraph Listing::subgraph_of(int instruction) const {
  const Task task{{}, {.value = instruction}, none};
  return subgraph_for(std::array{&task});
}

void Listing::spill(int index) {
  Dims shape;
  for (const int each : subgraph_of(index).instructions) {
    if (uses_operand(code[each].op)) widen(shape, operands[code[each].source].shape);
  }
  const Instruction moved = code[index];
  const int slot = add_slot({.kind = Slot::Kind::temporary, .type = moved.type, .shape = shape});
  tasks.push_back({shape, {.value = static_cast<i32>(code.size())}, slot});
  code.push_back(moved);
  code[index] = {Op::load, moved.type, 0, static_cast<i32>(operands.size())};
  operands.push_back({slot, moved.type, shape, row_major_placement(shape, moved.type)});
}

void Listing::cut_large_tasks() {
  // Cutting one task also shortens the others that share its instructions.
  for (std::size_t i = 0, count = tasks.size(); i < count; ++i) {
    const Subgraph whole = subgraph_for(std::array<const Task*, 1>{&tasks[i]});
    if (whole.fits(1)) continue;
    // A sink has up to two values and an instruction up to three, so each value is kept to a third
    // of a pass's limits.
    for (const int index : whole.instructions) {
      while (!subgraph_of(index).fits(1, 3)) {
        spill(std::ranges::max(code[index].args, {},
                               [&](int arg) { return subgraph_of(arg).instructions.size(); }));
      }
    }
  }
}

}  // namespace sennit::expr
