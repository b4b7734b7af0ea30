// Running sums and products along an axis.
#pragma once

#include "core/storage.hpp"

namespace sennit::primitives {

enum class ScanOp : u8 { sum, product };

struct ScanOptions {
  /// The axis may not be negative.
  int axis = 0;
  ScanOp op = ScanOp::sum;
  /// Starts each line with the identity, so that the axis grows by one.
  bool include_initial = false;
};

/// The inclusive scan of `x`, converted to `type`, which may be any but bool. Integers wrap, and
/// narrow floats accumulate in float32. A sum of terms that are not negative never falls, and a
/// zero term leaves it unchanged. It does not wait for a GPU.
Array scan(const Array& x, DType type, const ScanOptions& options = {});

/// Turns n counts into n + 1 offsets, which start at 0 and end with the total.
inline Array offsets_from_counts(const Array& counts, DType type = DType::int64) {
  return scan(counts, type, {.include_initial = true});
}

}  // namespace sennit::primitives
