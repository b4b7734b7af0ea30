#include "expr/complex.hpp"

#include <limits>
#include <numbers>

#include "expr/graph.hpp"
#include "sennit/maths.hpp"

namespace sennit::expr::complex {
namespace {

// The complex functions here hide the real ones of the same names, so those are called as `re::`.
namespace re = sennit;

constexpr double infinity = std::numeric_limits<double>::infinity();

std::pair<Expr, Expr> parts(const Expr& z) { return {real(z), imag(z)}; }
Expr times_i(const Expr& z) { return from_parts(-imag(z), real(z)); }
Expr over_i(const Expr& z) { return from_parts(imag(z), -real(z)); }

bool is_single(const Expr& z) { return part_of(z.dtype()) == DType::float32; }
/// Returns a number whose square is still finite, but so large that adding 1 does not change it.
double large(const Expr& z) { return is_single(z) ? 0x1p60 : 0x1p500; }

/// Returns `a * b`, except that an exact zero times infinity or NaN is zero.
Expr strict_times(const Expr& a, const Expr& b) {
  return where((a == 0) | (b == 0), copysign(0, a) * copysign(0, b), a * b);
}

/// Returns `f * factor`, where `f` is exp, cosh or sinh of something and may have overflowed
/// although the product would not. In that case `f` is taken to be `share * exp(magnitude)`.
Expr exponential_times(const Expr& f, const Expr& magnitude, const Expr& factor,
                       const Expr& share) {
  const Expr root = re::exp(magnitude / 2);
  return where(isinf(f) & (factor != 0), root * factor * share * root, strict_times(f, factor));
}

/// Returns `part`, or infinity if `x` is infinite and the angle `y` is not finite. Such a result
/// has no direction, but it stays infinite.
Expr or_infinite(const Expr& x, const Expr& y, const Expr& part) {
  return where(isinf(x) & !isfinite(y), infinity, part);
}

/// sqrt(1 - z) and sqrt(1 + z), which Kahan's formulas for asin and acos use. Infinities become
/// large numbers in the same direction.
struct Roots {
  explicit Roots(const Expr& z)
      : x(finite(real(z), imag(z))),
        y(finite(imag(z), real(z))),
        below(complex::sqrt(from_parts(1 - x, -y))),
        above(complex::sqrt(from_parts(1 + x, y))) {}

  static Expr finite(const Expr& part, const Expr& other) {
    return where(isinf(part), copysign(large(part), part), where(isinf(other), part * 0, part));
  }

  /// Returns the imaginary part of asin(z), which is also minus that of acos(z).
  Expr asin_imag(const Expr& z) const {
    const Expr product = real(below) * imag(above) - imag(below) * real(above);
    return where(isinf(z), copysign(infinity, imag(z)), re::asinh(product));
  }

  Expr x;
  Expr y;
  Expr below;
  Expr above;
};

}  // namespace

Expr multiply(const Expr& z, const Expr& w) {
  if (!is_complex(z.dtype())) return complex::multiply(w, z);
  const auto [a, b] = parts(z);
  if (!is_complex(w.dtype())) return from_parts(a * w, b * w);
  const auto [c, d] = parts(w);
  return from_parts(a * c - b * d, a * d + b * c);
}

// This is Smith's method, which scales by the divisor's larger part.
Expr divide(const Expr& z, const Expr& w) {
  const auto [a, b] = parts(promoted(z, common_type(z, w)));
  if (!is_complex(w.dtype())) return from_parts(a / w, b / w);
  const auto [c, d] = parts(w);
  const Expr is_real_larger = abs(c) >= abs(d);
  const Expr larger = where(is_real_larger, c, d);
  const Expr smaller = where(is_real_larger, d, c);
  const Expr ratio = where(larger == 0, 0, smaller / larger);
  const Expr divisor = larger + smaller * ratio;
  return from_parts(where(is_real_larger, a + b * ratio, a * ratio + b) / divisor,
                    where(is_real_larger, b - a * ratio, b * ratio - a) / divisor);
}

Expr pow(const Expr& z, const Expr& w) {
  return where(w == 0, 1, where((z == 0) & (real(w) > 0), 0, complex::exp(w * complex::log(z))));
}

Expr sign(const Expr& z) { return where(z == 0, 0, z / abs(z)); }

Expr sqrt(const Expr& z) {
  const auto [x, y] = parts(z);
  // Scaling keeps the sum from overflowing, and tiny numbers from losing their digits.
  const Expr tiny = maximum(abs(x), abs(y)) < 1 / large(z);
  const Expr scale = where(tiny, promoted(0x1p60, x.dtype()), 0.25);
  const Expr root = re::sqrt((abs(x) * scale + hypot(x * scale, y * scale)) / 2) *
                    where(tiny, promoted(0x1p-30, x.dtype()), 2);
  const Expr larger = where(isinf(y), infinity, root);
  const Expr smaller = where(isinf(y), infinity, where(root == 0, 0, abs(y) / root / 2));
  const Expr left = x < 0;
  return from_parts(where(left, smaller, larger), copysign(where(left, larger, smaller), y));
}

Expr exp(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr size = re::exp(x);
  const Expr angle = where(x == -infinity, where(isfinite(y), y, 0), y);
  const auto part = [&, x = x](const Expr& factor) {
    const Expr spoiled = angle * 0;
    return where(isnan(spoiled), spoiled, exponential_times(size, x, factor, 1));
  };
  return from_parts(or_infinite(x, angle, part(re::cos(angle))), part(re::sin(angle)));
}

Expr expm1(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr whole = complex::exp(z);
  // Adding 0 makes the result of either zero +0, as the standard asks.
  const Expr near = re::expm1(x) * re::cos(y) - 2 * square(re::sin(y / 2)) + 0;
  return from_parts(where(abs(x) < 1, near, real(whole) - 1), imag(whole));
}

Expr log(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr scale = where(maximum(abs(x), abs(y)) > large(z), promoted(0.5, x.dtype()), 1);
  return from_parts(re::log(hypot(x * scale, y * scale)) - re::log(scale), atan2(y, x));
}

Expr log2(const Expr& z) { return complex::log(z) * std::numbers::log2e; }
Expr log10(const Expr& z) { return complex::log(z) * std::numbers::log10e; }

Expr log1p(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr whole = complex::log(from_parts(1 + x, y));
  return from_parts(where(abs(z) < 0.5, re::log1p(x * (2 + x) + y * y) / 2, real(whole)),
                    imag(whole));
}

Expr cosh(const Expr& z) {
  const auto [x, y] = parts(z);
  return from_parts(or_infinite(x, y, exponential_times(re::cosh(x), abs(x), re::cos(y), 0.5)),
                    exponential_times(re::sinh(x), abs(x), re::sin(y), copysign(0.5, x)));
}

Expr sinh(const Expr& z) {
  const auto [x, y] = parts(z);
  return from_parts(
      or_infinite(x, y, exponential_times(re::sinh(x), abs(x), re::cos(y), copysign(0.5, x))),
      exponential_times(re::cosh(x), abs(x), re::sin(y), 0.5));
}

// This is Kahan's formula. Past 20, tanh(x) is 1 in either precision.
Expr tanh(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr t = re::tan(y);
  const Expr s = re::sinh(x);
  const Expr beta = 1 + t * t;
  const Expr divisor = 1 + beta * s * s;
  const Expr far = abs(x) > 20;
  // At an infinite x the standard takes the zero's sign from y, where C takes it from sin(2 y).
  const Expr fading =
      where(isinf(x), copysign(0, y), strict_times(re::exp(-2 * abs(x)), 4 * t / beta));
  return from_parts(where(far & (isfinite(y) | isinf(x)), copysign(1, x),
                          where(x == 0, x, beta * re::cosh(x) * s / divisor)),
                    where(y == 0, y, where(far & (isfinite(y) | isinf(x)), fading, t / divisor)));
}

Expr cos(const Expr& z) { return complex::cosh(times_i(z)); }
Expr sin(const Expr& z) { return over_i(complex::sinh(times_i(z))); }
Expr tan(const Expr& z) { return over_i(complex::tanh(times_i(z))); }

Expr asin(const Expr& z) {
  const Roots roots(z);
  const Expr angle = atan2(roots.x, real(roots.below * roots.above));
  return from_parts(where(real(z) == 0, real(z), angle), roots.asin_imag(z));
}

Expr acos(const Expr& z) {
  const Roots roots(z);
  const Expr angle = 2 * atan2(real(roots.below), real(roots.above));
  return from_parts(where(real(z) == 0, std::numbers::pi / 2, angle), -roots.asin_imag(z));
}

Expr asinh(const Expr& z) { return over_i(complex::asin(times_i(z))); }

Expr acosh(const Expr& z) {
  const Expr w = complex::acos(z);
  return from_parts(abs(imag(w)), copysign(real(w), imag(z)));
}

Expr atanh(const Expr& z) {
  const auto [x, y] = parts(z);
  const Expr size = abs(x);
  const Expr gap = hypot(1 - size, y);
  const Expr near_pole = re::log(hypot(1 + size, y) / gap) / 2;
  const Expr growth =
      where(gap < 0.5, where(isinf(2 / gap), (re::log(1 + size) - re::log(gap)) / 2, near_pole),
            re::log1p(size / gap * 4 / gap) / 4);
  const Expr angle = atan2(2 * y, (1 - size) * (1 + size) - y * y) / 2;
  const Expr far = (abs(z) > large(z)) & !isnan(y);
  return from_parts(copysign(where(isinf(z) | (x == 0), 0, growth), x),
                    where(far, copysign(std::numbers::pi / 2, y), angle));
}

Expr atan(const Expr& z) { return over_i(complex::atanh(times_i(z))); }

}  // namespace sennit::expr::complex
