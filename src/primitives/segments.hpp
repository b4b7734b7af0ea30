// Reducing consecutive stretches of an axis. Work is shared out by elements, so one long segment
// costs as much as many short ones. The same call gives the same bits.
#pragma once

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::primitives {

struct SegmentOptions {
  /// The axis may not be negative.
  int axis = 0;
  /// Any reduction but `replace`. Complex numbers have no `min` or `max`.
  Reduce reduce = Reduce::add;
  /// A vector of int32 or int64. If it is given, the segments cut `gather(values, order, axis)`.
  std::optional<Array> order = std::nullopt;
};

/// Reduces each segment of the axis to one result. Segment `s` runs from `offsets[s]` up to
/// `offsets[s + 1]`. The offsets are int32 or int64, never decrease, and lie within the axis. An
/// empty segment gives 0, or for `min` and `max` the type's opposite extreme. Integers wrap, and
/// narrow floats accumulate in float32. It does not wait for a GPU.
Array reduce_segments(const Array& values, const Array& offsets,
                      const SegmentOptions& options = {});

}  // namespace sennit::primitives
