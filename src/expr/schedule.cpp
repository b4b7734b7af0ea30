// Grouping an expression's tasks into passes.
#include "expr/schedule.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "cpu/convert.hpp"
#include "expr/cpu/small_pass.hpp"
#include "expr/row_chains.hpp"
#include "expr/storing.hpp"
#include "sennit/maths.hpp"

namespace sennit::expr {
namespace {

// A task tries to join only the latest passes of its level, which keeps planning linear.
constexpr std::ptrdiff_t most_passes_tried = 8;
constexpr std::size_t most_brief_steps = 4;

bool reduces(const Task* task) { return task->sink.action == Action::reduce; }

/// Returns the tasks with their levels, sorted by level. A task's level is one more than the
/// highest level among the tasks whose results it reads.
std::vector<std::pair<int, const Task*>> by_level(const Listing& listing) {
  std::vector<const Task*> producers(listing.slots.size());
  for (const Task& task : listing.tasks) producers[task.slot] = &task;
  std::vector<int> levels(listing.slots.size());
  const auto level_of = [&](const auto& self, const Task* task) -> int {
    if (task == nullptr) return 0;
    if (levels[task->slot] == 0) {
      int level = task->guard.slot == none ? 0 : self(self, producers[task->guard.slot]);
      for (const int index : listing.subgraph_for(std::array{task}).instructions) {
        const Instruction& instruction = listing.code[index];
        if (uses_operand(instruction.op))
          level = std::max(level, self(self, producers[listing.operands[instruction.source].slot]));
      }
      for (const int input : task->inputs)
        level = std::max(level, self(self, producers[listing.operands[input].slot]));
      levels[task->slot] = level + 1;
    }
    return levels[task->slot];
  };
  std::vector<std::pair<int, const Task*>> ordered;
  ordered.reserve(listing.tasks.size());
  for (const Task& task : listing.tasks) ordered.emplace_back(level_of(level_of, &task), &task);
  std::ranges::sort(ordered);
  return ordered;
}

bool can_share_a_pass(const Listing& listing, const Group& group) {
  const Task* newest = group.back();
  const auto agrees = [&](const Task* task) {
    return task->call == nullptr && task->shape == newest->shape &&
           task->guard.slot == newest->guard.slot &&
           (!reduces(task) || !reduces(newest) ||
            listing.slots[task->slot].shape == listing.slots[newest->slot].shape);
  };
  return std::ranges::all_of(group, agrees) &&
         std::ranges::count_if(group, reduces) <= max_reductions &&
         listing.subgraph_for(group).fits(static_cast<int>(group.size()));
}

std::vector<Group> group_tasks(const Listing& listing) {
  std::vector<Group> groups;
  std::ptrdiff_t first_of_level = 0;
  int current = 0;
  for (const auto& [level, task] : by_level(listing)) {
    if (std::exchange(current, level) != level) first_of_level = std::ssize(groups);
    const auto joins = [&, task = task](Group& group) {
      group.push_back(task);
      if (can_share_a_pass(listing, group)) return true;
      group.pop_back();
      return false;
    };
    const auto first = std::max(first_of_level, std::ssize(groups) - most_passes_tried);
    if (std::none_of(groups.begin() + first, groups.end(), joins)) groups.push_back({task});
  }
  return groups;
}

Operand broadcast_operand(Operand operand, const Dims& shape) {
  operand.placement.strides = *broadcast_strides(operand.shape, operand.placement.strides, shape);
  return operand;
}

void add_sink(Step& step, Sink sink, int slot_index, const Slot& slot) {
  const Placement placement = row_major_placement(slot.shape, slot.type);
  step.operands.push_back(
      broadcast_operand({slot_index, slot.type, slot.shape, placement}, step.shape));
  step.program.sinks.push_back(sink);
  if (sink.action != Action::reduce) return;
  Program& refold = step.refold;
  sink.value = static_cast<i32>(refold.code.size());
  refold.code.push_back({Op::load, slot.type, 0, sink.value});
  refold.sinks.push_back(sink);
  refold.operand_types.insert(refold.operand_types.begin() + sink.value, slot.type);
  refold.operand_types.push_back(slot.type);
}

/// Makes a step of a group, renumbering its instructions, operands and scalars. Reductions come
/// last. `places` is scratch space for the new number of each of the listing's instructions.
Step make_step(const Listing& listing, Group group, std::span<i32> places) {
  std::stable_partition(group.begin(), group.end(), std::not_fn(reduces));
  Step step;
  step.shape = group[0]->shape;
  step.guard = group[0]->guard;
  for (const int input : group[0]->inputs) step.operands.push_back(listing.operands[input]);
  if (const Call* call = group[0]->call) {
    step.function = call->function;
    step.checks_values = call->checks_values;
  }
  std::array<i32, max_operands> sources{};
  const auto renumber = [&](i32& index) { index = index == none ? none : places[index]; };
  for (const int index : listing.subgraph_for(group).instructions) {
    Instruction instruction = listing.code[index];
    std::ranges::for_each(instruction.args, renumber);
    if (uses_operand(instruction.op)) {
      const auto known = std::span(sources).first(step.operands.size());
      const auto place = std::ranges::find(known, instruction.source) - known.begin();
      if (place == std::ssize(known)) {
        sources.at(place) = instruction.source;
        step.operands.push_back(
            broadcast_operand(listing.operands[instruction.source], step.shape));
      }
      instruction.source = static_cast<i32>(place);
    } else if (instruction.op == Op::scalar) {
      const ScalarSource& source = step.scalars.emplace_back(listing.scalars[instruction.source]);
      step.scalar_bits.push_back(bits_of(source, source.number.value));
      instruction.source = step.program.scalars++;
    }
    places[index] = static_cast<i32>(step.program.code.size());
    step.program.code.push_back(instruction);
  }
  for (const Task* task : group) {
    Sink sink = task->sink;
    for (i32* index : {&sink.value, &sink.imag}) renumber(*index);
    add_sink(step, sink, task->slot, listing.slots[task->slot]);
  }
  for (const Operand& operand : step.operands) step.program.operand_types.push_back(operand.type);
  return step;
}

std::shared_ptr<const host::SmallPass> small_pass_for(const Step& step,
                                                      std::span<const Slot> slots) {
  if (step.function || step.guard.slot != none) return nullptr;
  Pass pass(step.program, {}, step.shape);
  for (int k = 0; k < step.program.operands(); ++k) {
    const Slot& slot = slots[step.operands[k].slot];
    pass.at[k] = step.operands[k].placement;
    // `prepare` looks only at whether this pointer is null.
    pass.arrays[k] = slot.kind == Slot::Kind::positions ? nullptr : &slot.array;
  }
  return host::SmallPass::prepare(pass);
}

/// Lists the goal's value, converted to its output's type, and returns the sink that stores it.
Sink sink_for(Listing& listing, const Goal& goal, std::vector<Expr>& kept_alive) {
  check_convertible("copy", goal.value.dtype(), goal.type);
  if (!broadcast_strides(goal.value.shape(), goal.value.shape(), goal.shape)) {
    fail("cannot broadcast a result of shape {} to {}", to_string(goal.value.shape()),
         to_string(goal.shape));
  }
  const bool direct =
      !goal.value.value().weak && !is_complex(goal.value.dtype()) && !is_complex(goal.type);
  Value value = (direct ? goal.value : astype(goal.value, goal.type)).value();
  value.real = converted(value.real, part_of(goal.type));
  kept_alive.push_back(make(value));
  return {listing.add(value.real), listing.add(value.imag)};
}

/// If the goal only copies the whole of a temporary that is not yet an output, returns that slot,
/// so that it can be computed straight into the output. Otherwise returns `none`.
int copied_temporary(const Listing& listing, const Goal& goal, const Sink& sink) {
  const Instruction& instruction = listing.code[sink.value];
  if (instruction.op != Op::load || sink.imag != none) return none;
  const Operand& operand = listing.operands[instruction.source];
  const Slot& slot = listing.slots[operand.slot];
  if (slot.kind != Slot::Kind::temporary || slot.index != none || slot.type != goal.type ||
      operand.placement.offset != 0 || operand.shape != goal.shape ||
      product(slot.shape) != product(goal.shape)) {
    return none;
  }
  const Dims strides = row_major_strides(goal.shape);
  for (int axis = 0; axis < goal.shape.size(); ++axis) {
    if (goal.shape[axis] > 1 &&
        operand.placement.strides[axis] != strides[axis] * size_of(goal.type))
      return none;
  }
  return operand.slot;
}

}  // namespace

u64 bits_of(const ScalarSource& source, const Scalar& value) {
  const cpu::Element element =
      cpu::to_element("a number in an expression", value, source.number.type);
  const auto size = static_cast<std::size_t>(size_of(part_of(source.number.type)));
  u64 bits = 0;
  std::memcpy(&bits, element.data() + source.part * size, size);
  return bits;
}

std::vector<Goal> goals_for(const std::vector<Expr>& expressions, std::span<const Array> out) {
  if (!out.empty() && out.size() != expressions.size()) {
    fail("there are {} results, but {} outputs", expressions.size(), out.size());
  }
  std::vector<Goal> goals;
  for (const Expr& each : expressions) {
    const std::size_t i = goals.size();
    goals.push_back({each, out.empty() ? each.shape() : out[i].shape(),
                     out.empty() ? each.dtype() : out[i].dtype()});
  }
  return goals;
}

Schedule::Schedule(std::vector<Goal> goals) {
  for (const Goal& goal : goals) {
    const std::optional<Device>& device = goal.value.value().device;
    if (device_ && device && *device_ != *device)
      fail("one result is on {}, and another on {}", to_string(*device_), to_string(*device));
    if (device) device_ = device;
  }
  const bool for_cpu = device_ && device_->backend() == Backend::cpu;
  const std::vector<NodePtr> stages = store_costly_values(goals, for_cpu);
  Listing listing(for_cpu);
  for (const NodePtr& stage : stages) listing.slot_for(*stage->array);
  // The listing identifies nodes by their addresses, so they must stay alive while it is built.
  std::vector<Expr> kept_alive;
  for (const Goal& goal : goals) {
    const int index = static_cast<int>(results_.size());
    const Sink sink = sink_for(listing, goal, kept_alive);
    int slot = copied_temporary(listing, goal, sink);
    if (slot == none) {
      slot = listing.add_slot({.kind = Slot::Kind::output, .type = goal.type, .shape = goal.shape});
      listing.tasks.push_back({goal.shape, sink, slot});
    }
    listing.slots[slot].index = index;
    results_.push_back(slot);
    result_kinds_.emplace_back(goal.shape, goal.type);
  }
  listing.cut_large_tasks();
  std::vector<i32> places(listing.code.size());
  const std::vector<Group> groups = group_tasks(listing);
  steps_.reserve(groups.size());
  for (const Group& group : groups) {
    const int index = static_cast<int>(steps_.size());
    const Step& step = steps_.emplace_back(make_step(listing, group, places));
    for (const Task* task : group) listing.slots[task->slot].first_step = index;
    for (const Operand& operand : step.operands) listing.slots[operand.slot].last_step = index;
    if (step.guard.slot != none) listing.slots[step.guard.slot].last_step = index;
  }
  if (device_) chains_ = find_row_chains(listing, groups);
  slots_ = std::move(listing.slots);
  is_brief_ = for_cpu && steps_.size() <= most_brief_steps;
  for (Step& step : steps_) {
    if (for_cpu) step.small = small_pass_for(step, slots_);
    is_brief_ = is_brief_ && (step.small || step.guard.slot != none);
  }
}

void Schedule::release_blocks(std::span<const Array> blocks) {
  const auto storage_of = [](const Array& array) { return &ArrayAccess::storage(array); };
  for (Slot& slot : slots_) {
    if (slot.kind != Slot::Kind::fixed) continue;
    const auto block = std::ranges::find(blocks, storage_of(slot.array), storage_of);
    slot.kind = Slot::Kind::block;
    slot.index = static_cast<int>(block - blocks.begin());
    slot.array = {};
  }
}

}  // namespace sennit::expr
