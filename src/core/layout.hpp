// The algebra of shapes and strides.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/integers.hpp"
#include "sennit/dims.hpp"

namespace sennit {

/// The most bytes that an array may hold or span. It leaves room to add offsets without overflow.
inline constexpr i64 max_bytes = i64{1} << 56;

inline i64 product(const Dims& shape) {
  i64 count = 1;
  for (const i64 length : shape) count *= length;
  return count;
}

/// Throws if a length is negative, or the array would be larger than `max_bytes`.
void check_shape(std::string_view operation, const Dims& shape, i64 element_size);

/// Returns the axis in [0, rank). A negative one counts from the end, and one out of range throws.
int checked_axis(std::string_view operation, i64 axis, int rank);

Dims row_major_strides(const Dims& shape);
Dims reversed(Dims dims);
/// Returns `dims[order[0]], dims[order[1]], ...`.
Dims permuted(const Dims& dims, const Dims& order);
/// Returns the axes, sorted from the largest absolute stride to the smallest.
Dims memory_order(const Dims& strides);

/// Returns the strides that view the same elements in `new_shape`, or nothing if that needs a copy.
std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides, const Dims& new_shape);
/// Returns the strides that broadcast the elements to `new_shape`, if NumPy's rules allow it.
std::optional<Dims> broadcast_strides(const Dims& shape, const Dims& strides,
                                      const Dims& new_shape);

/// Where one operand's elements lie, in bytes.
struct Placement {
  i64 offset = 0;
  Dims strides;
};

/// A half-open range.
struct Range {
  i64 begin = 0;
  i64 end = 0;
  i64 size() const { return end - begin; }
};

/// Returns the range from the lowest byte of a non-empty view to just past its highest.
Range byte_span(const Dims& shape, const Placement& placement, i64 element_size);

/// Rewrites an element-wise loop over any number of operands as the shortest equivalent one. It
/// drops axes of length 1, makes the first operand's strides positive and falling, and merges axes
/// that are adjacent in every operand. Axes whose bit is set in `pinned` are only moved.
/// Returns, for each new axis, the innermost old axis in it.
Dims simplify(Dims& shape, std::span<Placement* const> operands, u32 pinned = 0);

}  // namespace sennit
