// Reading at indices. An index may have any integer type, and a negative one counts from the end.
#pragma once

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::primitives {

/// Gathers along an axis, which the shape of `indices` replaces. An index outside the axis gives 0
/// rather than an error, so this does not wait for a GPU.
Array gather(const Array& source, const Array& indices, int axis = 0);

/// The elements that a gather reads. Each is its index times `stride` past its element of `start`.
struct Lookup {
  /// The view that is selected if every index is 0.
  Array start;
  /// The indices broadcast to the shape of `start`.
  Array indices;
  /// The length of the axis that is indexed, and its stride in elements.
  i64 length;
  i64 stride;
};

/// The elements that `gather(source, indices, axis)` reads.
Lookup along_axis(const Array& source, const Array& indices, int axis);

/// Copies the elements into `out`, which has their shape and type and overlaps no operand. Returns
/// false if it meets an index that the mode does not allow, and the contents of `out` are then
/// undefined.
[[nodiscard]] bool gather(const Lookup& from, const Array& out, IndexMode mode);

/// Whether the mode allows every index on an axis of this length. It may wait for a GPU.
bool allows_all(IndexMode mode, const Array& indices, i64 length);

/// Indices as expressions, for callers that compute with them.
struct ResolvedIndices {
  ResolvedIndices(const Expr& indices, i64 length);

  Expr is_inside = true;
  /// Each index as an int64 in [0, length). An index outside the axis gives the nearer end.
  Expr position = 0;
};

}  // namespace sennit::primitives
