// Finds the integer values of a program that are affine in the coordinates of an element.
#pragma once

#include "expr/cpu/blocks.hpp"

namespace sennit::expr::host {

/// Comparisons are decided as they come out at the centre of the pass. The box starts as the whole
/// pass, and shrinks to where all of those decisions hold.
class AffineValues {
 public:
  explicit AffineValues(const Pass& pass);

  const Box& box() const { return box_; }
  /// Within the box, the instruction's value is the offset plus the coordinates times the strides.
  const std::optional<Placement>& operator[](i32 instruction) const { return values_[instruction]; }
  /// If the instruction is a select that always takes the same side in the box, returns that side.
  std::optional<i32> chosen_side(const Instruction& instruction) const;

 private:
  std::optional<Placement> evaluate(const Instruction& instruction);
  std::optional<Placement> combine(Op op, const Placement& a, const Placement& b);
  /// Shrinks the box to where the answer is the same as at the centre, and returns that answer.
  std::optional<bool> decide_less(Op op, const Placement& a, const Placement& b);
  Placement constant(i64 value) const { return {value, Dims::filled(pass_.shape.size(), 0)}; }
  bool fits(const Placement& value, DType type) const;

  const Pass& pass_;
  Box box_;
  std::vector<std::optional<Placement>> values_;
};

}  // namespace sennit::expr::host
