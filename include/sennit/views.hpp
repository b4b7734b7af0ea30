// The Array API standard's functions that make views.
#pragma once

#include "sennit/array.hpp"

namespace sennit {

SENNIT_API Array broadcast_to(const Array& x, const Dims& shape);
/// The shape that all of these broadcast to.
SENNIT_API Dims broadcast_shapes(const std::vector<Dims>& shapes);
SENNIT_API std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
SENNIT_API Array permute_dims(const Array& x, const Dims& axes);
/// A copy, where the strides allow no view.
inline Array reshape(const Array& x, const Dims& shape) { return x.reshape(shape); }
SENNIT_API Array moveaxis(const Array& x, int source, int destination);
SENNIT_API Array moveaxis(const Array& x, const Dims& source, const Dims& destination);
SENNIT_API Array swapaxes(const Array& x, int axis1, int axis2);
/// Swaps the last two axes.
SENNIT_API Array matrix_transpose(const Array& x);
SENNIT_API Array expand_dims(const Array& x, int axis = 0);
/// The axes are counted in the result.
SENNIT_API Array expand_dims(const Array& x, const Dims& axes);
/// A view for each index along the axis.
SENNIT_API std::vector<Array> unstack(const Array& x, int axis = 0);

struct DiagonalOptions {
  /// Diagonals above the main one are positive.
  std::int64_t offset = 0;
  int axis1 = 0;
  int axis2 = 1;
};

/// The diagonal takes the place of the two axes, after all the others.
SENNIT_API Array diagonal(const Array& x, const DiagonalOptions& options = {});

/// Reverses every axis, or the given ones.
SENNIT_API Array flip(const Array& x);
SENNIT_API Array flip(const Array& x, const Dims& axes);

/// Drops every axis of length 1, or the given ones.
SENNIT_API Array squeeze(const Array& x);
SENNIT_API Array squeeze(const Array& x, const Dims& axes);

/// The real parts; a real array is its own.
SENNIT_API Array real(const Array& x);
/// The imaginary parts of a complex array.
SENNIT_API Array imag(const Array& x);

}  // namespace sennit
