// Prepares divisors for kernels/divisor.h, which divides by a multiplication and a shift.
#pragma once

#include <bit>

#include "core/integers.hpp"

namespace sennit::gpu {

inline u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }

#define FUNCTION inline
#include "gpu/kernels/divisor.h"
#undef FUNCTION

/// `value` must be from 1 to 2^31.
inline Divisor make_divisor(i64 value) {
  const auto d = static_cast<u64>(value);
  const auto shift = static_cast<u32>(std::bit_width(d - 1));
  return {static_cast<u32>(d), static_cast<u32>((((u64{1} << shift) - d) << 32) / d + 1), shift};
}

}  // namespace sennit::gpu
