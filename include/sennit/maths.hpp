// The Array API standard's element-wise functions and operators, and some of NumPy's. Each builds
// an Expr.
#pragma once

#include <optional>

#include "sennit/expr.hpp"

namespace sennit {

SENNIT_API Expr abs(const Expr& x);
SENNIT_API Expr acos(const Expr& x);
SENNIT_API Expr acosh(const Expr& x);
SENNIT_API Expr asin(const Expr& x);
SENNIT_API Expr asinh(const Expr& x);
SENNIT_API Expr atan(const Expr& x);
SENNIT_API Expr atanh(const Expr& x);
SENNIT_API Expr bitwise_invert(const Expr& x);
SENNIT_API Expr ceil(const Expr& x);
SENNIT_API Expr conj(const Expr& x);
SENNIT_API Expr cos(const Expr& x);
SENNIT_API Expr cosh(const Expr& x);
SENNIT_API Expr erf(const Expr& x);
SENNIT_API Expr exp(const Expr& x);
SENNIT_API Expr expm1(const Expr& x);
SENNIT_API Expr floor(const Expr& x);
SENNIT_API Expr imag(const Expr& x);
SENNIT_API Expr isfinite(const Expr& x);
SENNIT_API Expr isinf(const Expr& x);
SENNIT_API Expr isnan(const Expr& x);
SENNIT_API Expr log(const Expr& x);
SENNIT_API Expr log10(const Expr& x);
SENNIT_API Expr log1p(const Expr& x);
SENNIT_API Expr log2(const Expr& x);
SENNIT_API Expr logical_not(const Expr& x);
SENNIT_API Expr negative(const Expr& x);
SENNIT_API Expr positive(const Expr& x);
SENNIT_API Expr real(const Expr& x);
SENNIT_API Expr reciprocal(const Expr& x);
SENNIT_API Expr round(const Expr& x);
SENNIT_API Expr sign(const Expr& x);
SENNIT_API Expr signbit(const Expr& x);
SENNIT_API Expr sin(const Expr& x);
SENNIT_API Expr sinh(const Expr& x);
SENNIT_API Expr sqrt(const Expr& x);
SENNIT_API Expr square(const Expr& x);
SENNIT_API Expr tan(const Expr& x);
SENNIT_API Expr tanh(const Expr& x);
SENNIT_API Expr trunc(const Expr& x);

SENNIT_API Expr add(const Expr& x1, const Expr& x2);
SENNIT_API Expr atan2(const Expr& x1, const Expr& x2);
SENNIT_API Expr bitwise_and(const Expr& x1, const Expr& x2);
SENNIT_API Expr bitwise_left_shift(const Expr& x1, const Expr& x2);
SENNIT_API Expr bitwise_or(const Expr& x1, const Expr& x2);
SENNIT_API Expr bitwise_right_shift(const Expr& x1, const Expr& x2);
SENNIT_API Expr bitwise_xor(const Expr& x1, const Expr& x2);
SENNIT_API Expr copysign(const Expr& x1, const Expr& x2);
SENNIT_API Expr divide(const Expr& x1, const Expr& x2);
SENNIT_API Expr equal(const Expr& x1, const Expr& x2);
SENNIT_API Expr floor_divide(const Expr& x1, const Expr& x2);
SENNIT_API Expr greater(const Expr& x1, const Expr& x2);
SENNIT_API Expr greater_equal(const Expr& x1, const Expr& x2);
SENNIT_API Expr hypot(const Expr& x1, const Expr& x2);
SENNIT_API Expr less(const Expr& x1, const Expr& x2);
SENNIT_API Expr less_equal(const Expr& x1, const Expr& x2);
SENNIT_API Expr logaddexp(const Expr& x1, const Expr& x2);
SENNIT_API Expr logical_and(const Expr& x1, const Expr& x2);
SENNIT_API Expr logical_or(const Expr& x1, const Expr& x2);
SENNIT_API Expr logical_xor(const Expr& x1, const Expr& x2);
SENNIT_API Expr maximum(const Expr& x1, const Expr& x2);
SENNIT_API Expr minimum(const Expr& x1, const Expr& x2);
SENNIT_API Expr multiply(const Expr& x1, const Expr& x2);
SENNIT_API Expr nextafter(const Expr& x1, const Expr& x2);
SENNIT_API Expr not_equal(const Expr& x1, const Expr& x2);
SENNIT_API Expr pow(const Expr& x1, const Expr& x2);
SENNIT_API Expr remainder(const Expr& x1, const Expr& x2);
SENNIT_API Expr subtract(const Expr& x1, const Expr& x2);

// These are NumPy's functions of the same names.
SENNIT_API Expr angle(const Expr& x);
SENNIT_API Expr deg2rad(const Expr& x);
SENNIT_API Expr exp2(const Expr& x);
SENNIT_API Expr rad2deg(const Expr& x);
SENNIT_API Expr fmax(const Expr& x1, const Expr& x2);
SENNIT_API Expr fmin(const Expr& x1, const Expr& x2);
SENNIT_API Expr fmod(const Expr& x1, const Expr& x2);

/// Rounds to `decimals` decimal places. A negative number rounds to tens, hundreds and so on.
SENNIT_API Expr round(const Expr& x, int decimals);

struct NanToNumOptions {
  double nan = 0;
  /// The replacements for infinities are by default the type's greatest and least finite values.
  std::optional<double> posinf = std::nullopt;
  std::optional<double> neginf = std::nullopt;
};

/// Replaces NaNs and infinities.
SENNIT_API Expr nan_to_num(const Expr& x, const NanToNumOptions& options = {});

struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

/// Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.
SENNIT_API Expr isclose(const Expr& a, const Expr& b, const CloseOptions& options = {});
/// Whether `isclose` holds for every element. It runs at once, and waits for the answer.
SENNIT_API bool allclose(const Expr& a, const Expr& b, const CloseOptions& options = {});

/// Converts by `copy`'s rules. The value is rounded to `type` even in the middle of an expression.
SENNIT_API Expr astype(const Expr& x, DType type);
SENNIT_API Expr where(const Expr& condition, const Expr& x1, const Expr& x2);
/// The result has the type of `x`, so integers need integer bounds.
SENNIT_API Expr clip(const Expr& x, const std::optional<Expr>& min,
                     const std::optional<Expr>& max = std::nullopt);

inline Expr operator+(const Expr& x) { return positive(x); }
inline Expr operator-(const Expr& x) { return negative(x); }
inline Expr operator~(const Expr& x) { return bitwise_invert(x); }
inline Expr operator!(const Expr& x) { return logical_not(x); }
inline Expr operator+(const Expr& a, const Expr& b) { return add(a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return subtract(a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return multiply(a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return divide(a, b); }
inline Expr operator%(const Expr& a, const Expr& b) { return remainder(a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return bitwise_and(a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return bitwise_or(a, b); }
inline Expr operator^(const Expr& a, const Expr& b) { return bitwise_xor(a, b); }
inline Expr operator<<(const Expr& a, const Expr& b) { return bitwise_left_shift(a, b); }
inline Expr operator>>(const Expr& a, const Expr& b) { return bitwise_right_shift(a, b); }
inline Expr operator==(const Expr& a, const Expr& b) { return equal(a, b); }
inline Expr operator!=(const Expr& a, const Expr& b) { return not_equal(a, b); }
inline Expr operator<(const Expr& a, const Expr& b) { return less(a, b); }
inline Expr operator<=(const Expr& a, const Expr& b) { return less_equal(a, b); }
inline Expr operator>(const Expr& a, const Expr& b) { return greater(a, b); }
inline Expr operator>=(const Expr& a, const Expr& b) { return greater_equal(a, b); }
inline Expr operator&&(const Expr& a, const Expr& b) { return logical_and(a, b); }
inline Expr operator||(const Expr& a, const Expr& b) { return logical_or(a, b); }

namespace detail {
/// Converts the `result` of an update in place to the type of `x`. It throws if the shapes differ,
/// or if that would turn floats into integers, or integers into bools.
SENNIT_API Expr updated(const Expr& x, const Expr& result);
}  // namespace detail

// `+=` and the like write an Array at once. On an Expr they extend the expression, and run nothing.
#define SENNIT_UPDATE(op)                                       \
  inline Array operator op##=(const Output& a, const Expr& b) { \
    return copy(detail::updated(a, a op b), a);                 \
  }                                                             \
  inline Expr& operator op##=(Expr& a, const Expr& b) { return a = a op b; }
SENNIT_UPDATE(+)
SENNIT_UPDATE(-)
SENNIT_UPDATE(*)
SENNIT_UPDATE(/)
SENNIT_UPDATE(%)
SENNIT_UPDATE(&)
SENNIT_UPDATE(|)
SENNIT_UPDATE(^)
SENNIT_UPDATE(<<)
SENNIT_UPDATE(>>)
#undef SENNIT_UPDATE

}  // namespace sennit
