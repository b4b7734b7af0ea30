// The Array API standard's functions that make views.
#pragma once

#include "sennit/array.hpp"

namespace sennit {

SENNIT_API Array broadcast_to(const Array& x, const Dims& shape);
/// The shape that all of these broadcast to.
SENNIT_API Dims broadcast_shapes(const std::vector<Dims>& shapes);
SENNIT_API std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
SENNIT_API Array permute_dims(const Array& x, const Dims& axes);
/// A view where the strides allow it, otherwise a copy.
inline Array reshape(const Array& x, const Dims& shape) { return x.reshape(shape); }
SENNIT_API Array moveaxis(const Array& x, int source, int destination);
SENNIT_API Array moveaxis(const Array& x, const Dims& source, const Dims& destination);
SENNIT_API Array swapaxes(const Array& x, int axis1, int axis2);
/// Swaps the last two axes.
SENNIT_API Array matrix_transpose(const Array& x);
SENNIT_API Array expand_dims(const Array& x, int axis = 0);
/// Inserts axes of length 1. `axes` are their positions in the result.
SENNIT_API Array expand_dims(const Array& x, const Dims& axes);
/// A view for each index along the axis.
SENNIT_API std::vector<Array> unstack(const Array& x, int axis = 0);

struct DiagonalOptions {
  /// Diagonals above the main one are positive.
  std::int64_t offset = 0;
  int axis1 = 0;
  int axis2 = 1;
};

/// A view of a diagonal. The two axes are removed, and the diagonal becomes the last axis.
SENNIT_API Array diagonal(const Array& x, const DiagonalOptions& options = {});

/// Reverses every axis, or the given ones.
SENNIT_API Array flip(const Array& x);
SENNIT_API Array flip(const Array& x, const Dims& axes);

/// Drops every axis of length 1, or the given ones.
SENNIT_API Array squeeze(const Array& x);
SENNIT_API Array squeeze(const Array& x, const Dims& axes);

/// A view of the real parts. For a real array, that is the array itself.
SENNIT_API Array real(const Array& x);
/// The imaginary parts of a complex array.
SENNIT_API Array imag(const Array& x);

}  // namespace sennit
