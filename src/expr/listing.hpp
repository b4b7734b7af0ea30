// Graphs flattened into one numbered list, in which nothing is computed twice.
#pragma once

#include <map>
#include <unordered_map>

#include "expr/schedule.hpp"

namespace sennit::expr {

/// One array to compute, by a store, a reduction or a call.
struct Task {
  Dims shape;
  Sink sink;
  int slot;
  Guard guard{};
  /// If the task is a call, it has these input operands in place of a sink.
  const Call* call = nullptr;
  std::vector<int> inputs{};
};

/// A subgraph lists the instructions that some values depend on, in order, and counts the operands
/// and scalars that they read.
struct Subgraph {
  std::vector<int> instructions;
  int operands = 0;
  int scalars = 0;

  /// Whether it fits within 1 / `share` of a pass's limits, with room for `sinks` more operands.
  bool fits(int sinks, int share = 1) const {
    return (operands + sinks) * share <= max_operands && scalars * share <= max_scalars &&
           std::ssize(instructions) * share <= max_instructions;
  }
};

/// Returns the byte strides of a new row-major array, such as a temporary.
Placement row_major_placement(const Dims& shape, DType type);

class Listing {
 public:
  /// `guards_fallbacks` lets a run skip fallback stages (see Stage::primary). A GPU computes them
  /// beside their primaries instead, since it cannot skip a pass without waiting.
  explicit Listing(bool guards_fallbacks) : guards_fallbacks_(guards_fallbacks) {}

  /// Returns the instruction that gives the node's value, or `none` for null.
  int add(const NodePtr& node);
  int add_slot(Slot slot);
  /// Returns the slot of the array's storage. A stage's or call's first use also adds its task.
  int slot_for(const Array& array);
  Subgraph subgraph_for(std::span<const Task* const> roots) const;
  /// Splits the tasks that are too large for one pass, by spilling some values to temporaries.
  void cut_large_tasks();

  std::vector<Instruction> code;
  std::vector<Operand> operands;
  std::vector<ScalarSource> scalars;
  std::vector<Slot> slots;
  std::vector<Task> tasks;

 private:
  Instruction describe(const Node& node, const std::array<i32, 3>& args);
  int slot_of_stage(const Stage& stage, const Sink& sink, const Guard& guard);
  int operand_for(const Array& array, Range reach = {});
  int scalar_for(const Node& node);
  Subgraph subgraph_of(int instruction) const;
  void spill(int instruction);

  bool guards_fallbacks_;
  std::unordered_map<const void*, int> visited_;
  std::map<Instruction, int> numbered_;
  /// These index `operands` by hashed slot and layout, and `scalars` by parameter, type and part.
  std::unordered_multimap<u64, int> operands_by_hash_;
  std::map<std::tuple<int, DType, u16>, int> parameter_scalars_;
  /// This indexes the tasks that reduce, by the instruction that gives their terms.
  std::unordered_multimap<int, std::size_t> reductions_;
  /// For each instruction and operand, the last call of `subgraph_for` that reached it.
  mutable std::vector<int> instruction_marks_;
  mutable std::vector<int> operand_marks_;
  mutable int mark_ = 0;
};

}  // namespace sennit::expr
