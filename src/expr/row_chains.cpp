#include "expr/row_chains.hpp"

#include <algorithm>

namespace sennit::expr {
namespace {

/// Longer chains seldom fit in one kernel, and the limit keeps the search linear.
constexpr i64 most_chained_steps = 12;

Dims without_unit_axes(const Dims& shape) {
  Dims lengths;
  for (const i64 length : shape) {
    if (length != 1) lengths.push_back(length);
  }
  return lengths;
}

/// Writes the tasks of several passes as one program. A value that one of them stores and another
/// loads is passed on directly, and a reduction becomes a row fold.
class ChainWriter {
 public:
  ChainWriter(const Listing& listing, const Dims& shape, const Dims& kept)
      : listing_(listing), kept_(kept), kept_lengths_(without_unit_axes(kept)) {
    step_.shape = shape;
  }

  /// Returns false if the pass is not over the same rows, or reads across them.
  bool add(const Group& group) {
    const Dims& shape = group[0]->shape;
    const bool is_per_row = shape != step_.shape;
    if (group[0]->call != nullptr) return false;
    if (is_per_row && without_unit_axes(shape) != kept_lengths_) return false;
    std::unordered_map<int, i32> places;
    for (const int index : listing_.subgraph_for(group).instructions) {
      Instruction instruction = listing_.code[index];
      for (i32& arg : instruction.args) arg = arg == none ? none : places.at(arg);
      places[index] = translate(instruction, shape);
      if (places[index] == none) return false;
    }
    for (const Task* task : group) {
      Sink sink = task->sink;
      const Slot& slot = listing_.slots[task->slot];
      const bool reduces = sink.action == Action::reduce;
      if (reduces && (is_per_row || slot.shape != kept_)) return false;
      for (i32* value : {&sink.value, &sink.imag})
        *value = *value == none ? none : places.at(*value);
      if (reduces)
        sink.value = emit(
            {Op::row_fold, slot.type, static_cast<u16>(sink.fold), none, {sink.value, none, none}});
      sink.action = reduces || is_per_row ? Action::store_for_row : Action::store;
      has_fold_ = has_fold_ || reduces;
      const Placement placement = row_major_placement(slot.shape, slot.type);
      results_.push_back({sink, in_chain({task->slot, slot.type, slot.shape, placement}, shape)});
    }
    return true;
  }

  /// Returns the chain as one step, or nothing if it has no reduction or is too large for a pass.
  /// It writes only the outputs, and the results that are used after the step `last`.
  std::optional<Step> finish(i64 last) const {
    Step step = step_;
    Program& program = step.program;
    for (const Action action : {Action::store, Action::store_for_row}) {
      for (const auto& [sink, operand] : results_) {
        const Slot& slot = listing_.slots[operand.slot];
        if (sink.action != action || (slot.index == none && slot.last_step <= last)) continue;
        program.sinks.push_back(sink);
        step.operands.push_back(operand);
      }
    }
    if (!has_fold_ || program.sinks.empty() || step.operands.size() >= max_operands ||
        program.scalars > max_scalars || program.code.size() > max_instructions) {
      return std::nullopt;
    }
    program.sinks.push_back({.action = Action::reduce});
    step.operands.push_back(
        in_chain({none, DType::uint8, kept_, {0, row_major_strides(kept_)}}, step.shape));
    for (const Operand& operand : step.operands) program.operand_types.push_back(operand.type);
    return step;
  }

 private:
  struct Result {
    Sink sink;
    Operand operand;
  };

  /// Returns an operand of a pass of this shape, with a stride for each of the chain's axes.
  Operand in_chain(Operand operand, const Dims& shape) const {
    Dims& strides = operand.placement.strides;
    strides = *broadcast_strides(operand.shape, strides, shape);
    if (shape != step_.shape) strides = strides_for_rows(shape, strides, kept_);
    for (int axis = 0; axis < strides.size(); ++axis) {
      if (step_.shape[axis] == 1) strides[axis] = 0;
    }
    return operand;
  }

  static bool are_same_elements(const Operand& a, const Operand& b) {
    return a.slot == b.slot && a.type == b.type && a.placement.offset == b.placement.offset &&
           a.placement.strides == b.placement.strides;
  }

  /// Adds an instruction to the chain. Returns `none` if it reads one of the chain's own results
  /// anywhere but at the current element.
  i32 translate(Instruction instruction, const Dims& shape) {
    if (instruction.op == Op::scalar) instruction.source = scalar_for(instruction.source);
    if (!uses_operand(instruction.op)) return emit(instruction);
    const Operand operand = in_chain(listing_.operands[instruction.source], shape);
    for (const auto& [sink, written] : results_) {
      if (written.slot == operand.slot)
        return instruction.op == Op::load && are_same_elements(written, operand) ? sink.value
                                                                                 : none;
    }
    const auto is_known = [&](const Operand& known) {
      return are_same_elements(known, operand) && known.reach.begin == operand.reach.begin &&
             known.reach.end == operand.reach.end;
    };
    instruction.source =
        static_cast<i32>(std::ranges::find_if(step_.operands, is_known) - step_.operands.begin());
    if (instruction.source == std::ssize(step_.operands)) step_.operands.push_back(operand);
    return emit(instruction);
  }

  i32 scalar_for(int index) {
    const auto [entry, is_new] = scalars_.try_emplace(index, step_.program.scalars);
    if (is_new) {
      const ScalarSource& source = step_.scalars.emplace_back(listing_.scalars[index]);
      step_.scalar_bits.push_back(bits_of(source, source.number.value));
      ++step_.program.scalars;
    }
    return entry->second;
  }

  i32 emit(const Instruction& instruction) {
    std::vector<Instruction>& code = step_.program.code;
    const auto [entry, is_new] = numbered_.try_emplace(instruction, static_cast<i32>(code.size()));
    if (is_new) code.push_back(instruction);
    return entry->second;
  }

  const Listing& listing_;
  Dims kept_;
  Dims kept_lengths_;
  Step step_;
  std::map<int, i32> scalars_;
  std::map<Instruction, i32> numbered_;
  std::vector<Result> results_;
  bool has_fold_ = false;
};

/// Returns the result shape of the first reduction, among the leading passes of equal shape.
std::optional<Dims> first_kept_shape(const Listing& listing, std::span<const Group> groups) {
  for (const Group& group : groups) {
    if (group[0]->shape != groups[0][0]->shape) break;
    for (const Task* task : group) {
      if (task->sink.action == Action::reduce) return listing.slots[task->slot].shape;
    }
  }
  return std::nullopt;
}

std::optional<RowChain> longest_chain(const Listing& listing, std::span<const Group> groups,
                                      i64 first) {
  groups = groups.subspan(first, std::min(most_chained_steps, std::ssize(groups) - first));
  const std::optional<Dims> kept = first_kept_shape(listing, groups);
  if (!kept || product(*kept) == 0) return std::nullopt;
  ChainWriter writer(listing, groups[0][0]->shape, *kept);
  std::optional<RowChain> chain;
  for (i64 count = 1; count <= std::ssize(groups) && writer.add(groups[count - 1]); ++count) {
    if (count == 1) continue;
    if (std::optional<Step> whole = writer.finish(first + count - 1))
      chain = {{first, first + count}, std::move(*whole), *kept};
  }
  return chain;
}

}  // namespace

std::vector<RowChain> find_row_chains(const Listing& listing, std::span<const Group> groups) {
  std::vector<RowChain> chains;
  for (i64 first = 0; first + 1 < std::ssize(groups); ++first) {
    std::optional<RowChain> chain = longest_chain(listing, groups, first);
    if (!chain) continue;
    first = chain->steps.end - 1;
    chains.push_back(std::move(*chain));
  }
  return chains;
}

Dims strides_for_rows(const Dims& shape, const Dims& strides, const Dims& kept) {
  Dims moved = Dims::filled(kept.size(), 0);
  for (int axis = 0, own = 0; axis < kept.size(); ++axis) {
    if (kept[axis] == 1) continue;
    while (shape[own] == 1) ++own;
    moved[axis] = strides[own++];
  }
  return moved;
}

}  // namespace sennit::expr
