// A program's instructions, with the level at which each varies in a given layout.
#pragma once

#include "expr/cpu/routine.hpp"

namespace sennit::expr::host {

struct Value : Instruction {
  Level level = Level::pass;
  /// How many live values and sinks read this one. It is dead if there are none.
  int uses = 0;
  /// Whether it is computed at an outer level, for a reader at an inner one.
  bool is_hoisted = false;
  /// This is set if one loop computes both this value and one of its arguments. `args` then starts
  /// with that argument's own arguments.
  Loop paired_loop = nullptr;

  bool is_in_memory() const { return op == Op::load || op == Op::scalar; }
};

struct Values {
  Values(const Program& program, const Variant& variant);

  std::vector<Value> code;
  /// This is empty while `conditions` is not, since such a routine only computes the conditions.
  std::vector<Sink> sinks;
  /// These values decide selects, and are constant over the whole pass. See Routine::conditions.
  std::vector<i32> conditions;
};

}  // namespace sennit::expr::host
