// Reading a value at computed positions, inside the pass that uses the result.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// One axis of a value, and where along it each element of a result is read.
struct AxisPositions {
  int axis;
  /// Integers inside the axis, which broadcast to the result.
  Expr positions;
};

/// A result of this shape. Its other axes are `x`'s own: `own_axes` says for each of the result's
/// axes which of `x`'s it steps along, or has `none`. `x` has elements.
Expr gathered(const Expr& x, const Dims& shape, const Dims& own_axes,
              const std::vector<AxisPositions>& read);

/// Each element's coordinate on one axis of a shape, as int32 if that is sure to be wide enough.
Expr coordinates(const Dims& shape, int axis);

}  // namespace sennit::expr
