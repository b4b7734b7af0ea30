// A program's instructions, once the layout has told what each varies with.
#pragma once

#include "expr/cpu/routine.hpp"

namespace sennit::expr::host {

struct Value : Instruction {
  Level level = Level::pass;
  /// How many needed values and sinks read it. It is not needed if there are none.
  int uses = 0;
  /// Whether it is computed at a coarser level than something that reads it.
  bool is_handed_down = false;
  /// Set if one loop does the work of an argument too, whose own arguments it then has.
  Loop paired_loop = nullptr;

  bool is_in_memory() const { return op == Op::load || op == Op::scalar; }
};

struct Values {
  Values(const Program& program, const Variant& variant);

  std::vector<Value> code;
  /// There are none while there are `conditions`.
  std::vector<Sink> sinks;
  /// See Routine::conditions.
  std::vector<i32> conditions;
};

}  // namespace sennit::expr::host
