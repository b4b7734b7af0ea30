// Short names for the fixed-width integers, the same as in the kernels, and their arithmetic.
#pragma once

#include <cstdint>

namespace sennit {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr i64 KiB = 1024;
inline constexpr i64 MiB = 1024 * KiB;
inline constexpr i64 GiB = 1024 * MiB;

constexpr i64 ceil_div(i64 n, i64 d) { return (n + d - 1) / d; }
constexpr i64 round_up(i64 n, i64 step) { return ceil_div(n, step) * step; }
constexpr i64 round_down(i64 n, i64 step) { return n / step * step; }
/// Returns a length of at most `most` that cuts `all` into nearly equal parts. It is a multiple of
/// `step`, unless one part covers everything.
constexpr i64 even_part(i64 all, i64 most, i64 step) {
  return all <= most ? all : round_up(ceil_div(all, ceil_div(all, round_down(most, step))), step);
}
/// The remainder in [0, d), for a negative `n` too.
constexpr i64 modulo(i64 n, i64 d) { return (n % d + d) % d; }

}  // namespace sennit
