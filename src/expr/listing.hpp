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
  /// Returns the instruction that gives the node's value, or `none` for null.
  int add(const NodePtr& node);
  int add_slot(Slot slot);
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
  int operand_for(const Array& array);
  int slot_for(const Array& array);
  Cone cone_of(int instruction) const;
  void spill(int instruction);

  std::unordered_map<const void*, int> visited_;
  std::map<Instruction, int> numbered_;
};

}  // namespace sennit::expr
