// Keeping some elements of an array, in their order.
#pragma once

#include "core/storage.hpp"

namespace sennit::primitives {

/// A choice among the elements of an array, which are counted in row-major order. Making one waits
/// for a GPU, to learn the count. It can then be applied to any number of arrays without waiting.
class Compaction {
 public:
  /// Chooses the elements that are not zero. The mask may have any type and layout.
  static Compaction of_nonzero(const Array& mask);
  /// Chooses the first element, and each that differs from the one before it. A NaN differs from
  /// everything, unless `equal_nan` makes it equal other NaNs.
  static Compaction of_run_starts(const Array& keys, bool equal_nan = false);

  i64 count() const { return count_; }

  /// The chosen elements of `x`, which has the mask's size and device, as a vector.
  Array select(const Array& x) const;
  /// The positions of the chosen elements, as int32 or int64.
  Array positions(DType type = DType::int64) const;
  /// The chosen elements' coordinates along one axis: `position / stride % extent`.
  Array coordinates(i64 stride, i64 extent, DType type = DType::int64) const;

 private:
  Compaction(const Array& x, bool run_starts, bool equal_nan = false);

  i64 size_;
  i64 count_ = 0;
  /// One bit for each element, padded with zeros to whole tiles.
  Array bits_;
  /// How many elements are chosen before each tile. The last offset is the total.
  Array offsets_;
};

}  // namespace sennit::primitives
