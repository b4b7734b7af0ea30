// Tells GCC of glibc's SIMD maths functions, which glibc's own headers declare only for
// -ffast-math. They are within 4 ulps, and keep every special value. Elsewhere, loops call the
// scalar ones.
#pragma once

#include <cmath>

#if defined(__x86_64__) && !defined(__clang__) && defined(__GLIBC__)
#if __GLIBC_PREREQ(2, 35)

#define SENNIT_SIMD __attribute__((simd("notinbranch")))
#define SENNIT_UNARY(name)                             \
  extern "C" SENNIT_SIMD double name(double) noexcept; \
  extern "C" SENNIT_SIMD float name##f(float) noexcept;
#define SENNIT_BINARY(name)                                    \
  extern "C" SENNIT_SIMD double name(double, double) noexcept; \
  extern "C" SENNIT_SIMD float name##f(float, float) noexcept;

// clang-format off
SENNIT_UNARY(acos) SENNIT_UNARY(acosh) SENNIT_UNARY(asin) SENNIT_UNARY(asinh) SENNIT_UNARY(atan)
SENNIT_UNARY(atanh) SENNIT_UNARY(cos) SENNIT_UNARY(cosh) SENNIT_UNARY(erf) SENNIT_UNARY(exp)
SENNIT_UNARY(expm1) SENNIT_UNARY(log) SENNIT_UNARY(log10) SENNIT_UNARY(log1p) SENNIT_UNARY(log2)
SENNIT_UNARY(sin) SENNIT_UNARY(sinh) SENNIT_UNARY(tan) SENNIT_UNARY(tanh)
SENNIT_BINARY(atan2) SENNIT_BINARY(hypot) SENNIT_BINARY(pow)
// clang-format on

#endif
#endif
