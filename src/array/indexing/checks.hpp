// The checks that the indexing functions share.
#pragma once

#include <string_view>

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::indexing {

/// Refuses an operand on another device than the array's. `name` is plural, such as "the indices".
void check_same_device(std::string_view operation, const Array& x, std::string_view name,
                       const Array& operand);

/// Throws the IndexError that names the first of these indices outside the axis, if there is one.
void check_inside(std::string_view operation, const Array& indices, int axis, i64 length);

/// The shape of what take_along_axis gives.
Dims shape_along_axis(const Dims& source, const Dims& indices, int axis);

/// `values` as an array of the type of `x`, on its device.
Array evaluated_for(std::string_view operation, const Array& x, const Expr& values);

/// `values`, ready to be written to `shape` elements of `x`: checked, of its type, and not sharing
/// its memory. As in NumPy, leading axes of length 1 that the shape lacks are dropped.
Array ready_to_write(std::string_view operation, const Array& x, const Dims& shape, Array values);

}  // namespace sennit::indexing
