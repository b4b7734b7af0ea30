// Reading at indices. An index may have any integer type, and a negative one counts from the end.
#pragma once

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::primitives {

/// `source`, with the axis replaced by the shape of `indices`. The caller vouches for the indices,
/// so it does not wait for a GPU.
Array gather(const Array& source, const Array& indices, int axis = 0);

/// Some elements of an array, each of which lies an index's number of strides from its own start.
struct Lookup {
  /// What is selected if every index is 0.
  Array start;
  /// They broadcast to the shape of `start`.
  Array indices;
  /// Of the axis that is indexed. The stride is in elements.
  i64 length;
  i64 stride;
};

/// The elements that `gather(source, indices, axis)` reads.
Lookup along_axis(const Array& source, const Array& indices, int axis);

/// Copies the elements into `out`, which has their shape and type and overlaps no operand. Returns
/// false if it meets an index that the mode does not allow, and `out` then holds nothing of use.
[[nodiscard]] bool gather(const Lookup& from, const Array& out, IndexMode mode);

/// Whether the mode allows every index on an axis of this length. It may wait for a GPU.
bool allows_all(IndexMode mode, const Array& indices, i64 length);

/// Indices as expressions, for callers that compute with them.
struct ResolvedIndices {
  ResolvedIndices(const Expr& indices, i64 length);

  Expr is_inside = true;
  /// From 0 to the length less one, as int64. An index outside the axis gives the nearer end.
  Expr position = 0;
};

}  // namespace sennit::primitives
