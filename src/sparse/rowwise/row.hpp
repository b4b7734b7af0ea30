// The CPU's definitions of the names in row.h. Here a row kernel is a class that includes the
// kernel's file:
//
//   template <class Number>
//   struct MeasureRows {
//     ROW_KERNEL(measure_rows);
//   #include "sparse/rowwise/measure_rows.cl"
//   };
#pragma once

#include <bit>
#include <cmath>

// This header comes first, since it defines FUNCTION for itself and then undefines it.
#include "gpu/divisor.hpp"
#include "sparse/cpu/operands.hpp"

namespace sennit::sparse::rowwise {

struct Row {
  i32 index;
  i32 begin;
  i32 end;
  const i32* columns;
  static constexpr i32 lane = 0;
  static constexpr i32 lanes = 1;
};

#define FUNCTION [[gnu::always_inline]] static inline
#define GLOBAL
#define RESTRICT __restrict
#define ZERO Number(0)
#define ONE Number(1)

#define ROW_KERNEL(file)                                                                       \
  static constexpr std::string_view name = #file;                                              \
  static constexpr DType type = dtype_of<Number>();                                            \
  using REAL = decltype(std::real(Number()));                                                  \
  using Single = std::conditional_t<std::is_same_v<Number, REAL>, float, std::complex<float>>; \
  static Single to_single(Number x) { return static_cast<Single>(x); }                         \
  static_assert(true)

using std::sqrt;

inline u32 team_maximum(Row /*row*/, u32 x) { return x; }
inline u32 float_bits(float x) { return std::bit_cast<u32>(x); }
inline float bits_float(u32 bits) { return std::bit_cast<float>(bits); }
inline auto team_sum(Row /*row*/, auto x) { return x; }
inline auto team_sum_real(Row /*row*/, auto x) { return x; }

inline auto real_part(auto z) { return std::real(z); }
inline auto magnitude(auto z) { return std::abs(z); }
inline auto add(auto a, auto b) { return a + b; }
inline auto multiply(auto a, auto b) { return times(a, b); }
inline auto multiply_add(auto a, auto b, auto c) { return times(a, b) + c; }
template <class Number>
Number times_real(Number z, decltype(std::real(Number())) factor) {
  return z * factor;
}

#define ANY_NUMBER template <class Number>
#include "sparse/rowwise/helpers.h"

}  // namespace sennit::sparse::rowwise
