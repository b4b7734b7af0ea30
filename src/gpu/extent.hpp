// Prepares an axis's length, with its fast divisor, for kernels/extent.h.
#pragma once

#include <algorithm>

#include "gpu/divisor.hpp"

namespace sennit::gpu {

#include "gpu/kernels/extent.h"

inline Extent make_extent(i64 length) {
  return {length, make_divisor(std::min(length, i64{1} << 31)), 0};
}

}  // namespace sennit::gpu
