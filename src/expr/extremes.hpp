// Finding where the least or the greatest element is, with one read of the elements.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// Returns the row-major position of the first extreme or NaN, along the axes on which
/// `result_shape` is 1. `op` is `minimum` or `maximum`, and `x` is real and has elements along
/// those axes.
Expr first_extreme(const Expr& x, Op op, const Dims& result_shape);

}  // namespace sennit::expr
