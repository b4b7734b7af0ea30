// The Array API standard's functions that make views.
#pragma once

#include "sennit/array.hpp"

namespace sennit {

SENNIT_API Array broadcast_to(const Array& x, const Dims& shape);
SENNIT_API Array permute_dims(const Array& x, const Dims& axes);
/// A copy, where the strides allow no view.
inline Array reshape(const Array& x, const Dims& shape) { return x.reshape(shape); }
SENNIT_API Array moveaxis(const Array& x, int source, int destination);
/// Swaps the last two axes.
SENNIT_API Array matrix_transpose(const Array& x);
SENNIT_API Array expand_dims(const Array& x, int axis = 0);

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
