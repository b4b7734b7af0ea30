// NumPy's element-wise functions that round, replace or compare values approximately.
#include <cmath>

#include "expr/graph.hpp"
#include "sennit/limits.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit {
namespace {

using namespace expr;

/// Rounds integers exactly to a multiple of 10 to the power of `digits`. Ties go to the even one.
Expr rounded_integers(const Expr& x, i64 digits) {
  const DType wide = x.dtype() == DType::uint64 ? DType::uint64 : DType::int64;
  u64 unit = 1;
  for (i64 digit = 0; digit < digits; ++digit) {
    if (unit > iinfo(wide).max / 10) return x * 0;
    unit *= 10;
  }
  const Expr units = floor_divide(promoted(x, wide), unit);
  const Expr left = promoted(x, wide) - units * unit;
  return astype((units + (left + (units & 1) > unit / 2)) * unit, x.dtype());
}

}  // namespace

Expr round(const Expr& x, int decimals) {
  if (is_complex(x.dtype())) return from_parts(round(real(x), decimals), round(imag(x), decimals));
  if (is_integer(x.dtype()) && decimals < 0) return rounded_integers(x, -i64{decimals});
  if (!is_floating(x.dtype()) || decimals == 0) return round(x);
  const double power = std::pow(10, std::abs(static_cast<double>(decimals)));
  const Expr units = round(decimals > 0 ? x * power : x / power);
  // If the scaling overflows, the value is too large to have a digit at that place, so it is kept.
  if (decimals > 0) return where(isfinite(units), units / power, x);
  return where(units == 0, units, where(isinf(x), x, units * power));
}

Expr nan_to_num(const Expr& x, const NanToNumOptions& options) {
  if (is_complex(x.dtype()))
    return from_parts(nan_to_num(real(x), options), nan_to_num(imag(x), options));
  if (!is_floating(x.dtype())) return positive(x);
  const FloatInfo limits = finfo(x.dtype());
  const Expr finite = where(x > 0, astype(options.posinf.value_or(limits.max), x.dtype()),
                            options.neginf.value_or(limits.min));
  return where(isnan(x), options.nan, where(isinf(x), finite, x));
}

Expr isclose(const Expr& a, const Expr& b, const CloseOptions& options) {
  const DType common = common_type(a, b);
  const DType type = is_floating(common) ? common : DType::float64;
  const Expr value = promoted(a, type);
  const Expr reference = promoted(b, type);
  const Expr is_near = abs(value - reference) <= options.atol + options.rtol * abs(reference);
  const Expr is_close = (is_near & isfinite(reference)) | (value == reference);
  return options.equal_nan ? is_close | (isnan(value) & isnan(reference)) : is_close;
}

bool allclose(const Expr& a, const Expr& b, const CloseOptions& options) {
  return all(isclose(a, b, options)).item<bool>();
}

}  // namespace sennit
