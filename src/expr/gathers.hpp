// Reading a value at computed positions, inside the pass that uses the result.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// An axis of the source, and the position along it that each element of the result reads.
struct AxisPositions {
  int axis;
  /// The positions are integers within the axis, and broadcast to the result's shape.
  Expr positions;
};

/// Gathers a result of this shape from `x`, which must not be empty. The axes of `x` in `read` are
/// indexed by their positions. For each axis of the result, `own_axes` has the axis of `x` that it
/// steps along directly, or `none`.
Expr gathered(const Expr& x, const Dims& shape, const Dims& own_axes,
              const std::vector<AxisPositions>& read);

/// Returns each element's coordinate on one axis, as int32 if that is sure to be wide enough.
Expr coordinates(const Dims& shape, int axis);

}  // namespace sennit::expr
