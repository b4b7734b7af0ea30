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

/// Checks the shapes of take_along_axis's operands, and returns the shape of its result.
Dims shape_along_axis(const Dims& source, const Dims& indices, int axis);

/// Evaluates `values` into an array with the type and device of `x`.
Array evaluated_for(std::string_view operation, const Array& x, const Expr& values);

/// Checks `values` for writing to a selection of `x` that has this shape, and returns them in the
/// type of `x`, not overlapping it. As in NumPy, extra leading axes of length 1 are dropped.
Array ready_to_write(std::string_view operation, const Array& x, const Dims& shape, Array values);

}  // namespace sennit::indexing
