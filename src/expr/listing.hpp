// Graphs flattened into one numbered list, in which nothing is computed twice.
#pragma once

#include <map>
#include <unordered_map>

#include "expr/schedule.hpp"

namespace sennit::expr {

/// One array to compute.
struct Task {
  Dims shape;
  Sink sink;
  int slot;
  Guard guard{};
  /// For a call, which has these operands in place of a sink.
  const Call* call = nullptr;
  std::vector<int> inputs{};
};

/// The instructions that some values need, in order, and how much of a pass they take.
struct Cone {
  std::vector<int> instructions;
  int operands = 0;
  int scalars = 0;

  /// Whether it takes at most one in `share` of a pass, leaving room for `sinks`.
  bool fits(int sinks, int share = 1) const {
    return (operands + sinks) * share <= max_operands && scalars * share <= max_scalars &&
           std::ssize(instructions) * share <= max_instructions;
  }
};

class Listing {
 public:
  /// A GPU computes fallbacks beside their primaries, since it cannot skip a pass without waiting.
  explicit Listing(bool guards_fallbacks) : guards_fallbacks_(guards_fallbacks) {}

  /// Returns the instruction that gives the node's value, or `none` for null.
  int add(const NodePtr& node);
  int add_slot(Slot slot);
  /// Returns the slot of the array's storage. A stage's becomes a task.
  int slot_for(const Array& array);
  Cone cone(std::span<const Task* const> roots) const;
  /// Stores parts of tasks that are too large for one pass.
  void cut_large_tasks();

  std::vector<Instruction> code;
  std::vector<Operand> operands;
  std::vector<ScalarSource> scalars;
  std::vector<Slot> slots;
  std::vector<Task> tasks;

 private:
  Instruction describe(const Node& node, const std::array<i32, 3>& args);
  int operand_for(const Array& array, Range reach = {});
  int scalar_for(const Node& node);
  Cone cone_of(int instruction) const;
  void spill(int instruction);

  bool guards_fallbacks_;
  std::unordered_map<const void*, int> visited_;
  std::map<Instruction, int> numbered_;
  /// Operands by a hash of their slot and layout, and scalars by their parameter, type and part.
  std::unordered_multimap<u64, int> operands_by_hash_;
  std::map<std::tuple<int, DType, u16>, int> parameter_scalars_;
  /// For each instruction and operand, the number of the last call of `cone` that reached it.
  mutable std::vector<int> instruction_marks_;
  mutable std::vector<int> operand_marks_;
  mutable int mark_ = 0;
};

}  // namespace sennit::expr
