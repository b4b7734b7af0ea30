// Means and sums of squares that are right whenever the answer is in range, even if a plain sum
// is not. Each reduces the axes on which `result_shape` is 1, and keeps them.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// Returns `x` in a floating-point type. Integers become float64.
Expr floating(const Expr& x);

Expr mean_over(const Expr& x, const Dims& result_shape);

/// These options say how `from_squares` turns a sum of squares into a norm, a variance or a
/// standard deviation. The defaults give the 2-norm.
struct Squares {
  bool about_mean = false;
  double divisor = 1;
  bool takes_root = true;
};

Expr from_squares(const Expr& x, const Dims& result_shape, const Squares& wanted);

/// Whether a second reduction of `x` to this shape would have to read it from memory again, since
/// it is large, and is not made of many rows that each stay on chip.
bool would_be_read_again(const Expr& x, const Dims& result_shape);

}  // namespace sennit::expr
