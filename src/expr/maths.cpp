// The element-wise functions. This file sets their result types, and builds those that the back
// ends lack out of those that they have.
#include "sennit/maths.hpp"

#include <limits>
#include <numbers>

#include "core/fail.hpp"
#include "expr/complex.hpp"
#include "expr/graph.hpp"
#include "sennit/limits.hpp"

namespace sennit {
namespace {

using namespace expr;

[[noreturn]] void refuse(std::string_view name, DType type) {
  fail<TypeError>("{}: not defined for {}", name, to_string(type));
}

DType real_type(std::string_view name, DType type) {
  if (is_complex(type)) refuse(name, type);
  return type;
}

DType bits_type(std::string_view name, DType type) {
  if (is_floating(type)) refuse(name, type);
  return type;
}

DType bool_as_int8(DType type) { return type == DType::bool_ ? DType::int8 : type; }
DType floating_type(DType type) {
  return is_floating(type) ? type : result_type(type, DType::float16);
}

/// Returns the result type of a real function that has no integer form. Each integer array is
/// promoted to a float by itself, since two of them together may promote to a wider one.
DType floating_type(std::string_view name, const Expr& a, const Expr& b) {
  const DType common = real_type(name, common_type(a, b));
  if (is_floating(common) || a.value().weak || b.value().weak) return floating_type(common);
  return result_type(floating_type(a.dtype()), floating_type(b.dtype()));
}

Expr unary(std::string_view name, Op op, DType type, const Expr& x) {
  return apply(name, op, type, {promoted(x, type)});
}

Expr binary(std::string_view name, Op op, DType type, const Expr& a, const Expr& b) {
  return apply(name, op, type, {promoted(a, type), promoted(b, type)});
}

Expr binary_float(std::string_view name, Op op, const Expr& a, const Expr& b) {
  return binary(name, op, floating_type(name, a, b), a, b);
}

Expr transcendental(std::string_view name, Op op, Expr (*if_complex)(const Expr&), const Expr& x) {
  return is_complex(x.dtype()) ? if_complex(x) : unary(name, op, floating_type(x.dtype()), x);
}

Expr rounded(std::string_view name, Op op, const Expr& x) {
  return is_floating(real_type(name, x.dtype())) ? unary(name, op, x.dtype(), x) : positive(x);
}

Expr by_parts(Expr (*function)(const Expr&, const Expr&), const Expr& a, const Expr& b) {
  const Expr z = promoted(a, common_type(a, b));
  const Expr w = promoted(b, z.dtype());
  return from_parts(function(real(z), real(w)), function(imag(z), imag(w)));
}

/// Promotes `x` to the precision of the complex `type`. A real operand stays real, so that it
/// cannot turn one infinite part into two NaNs.
Expr in_precision(const Expr& x, DType type) {
  return promoted(x, is_complex(x.dtype()) ? type : part_of(type));
}

/// Whether `x` is a whole number that may be outside the range in which `type` is computed.
bool may_not_fit(const Expr& x, DType type) {
  const auto& number = x.value().weak;
  if (!number) return false;
  const double value = to_complex(number->value).real();
  return number->parameter != none || std::abs(value) >= 0x1p31 ||
         (value < 0 && kind_of(type) == Kind::unsigned_integer);
}

Expr compared(std::string_view name, Op op, const Expr& a, const Expr& b) {
  DType type = common_type(a, b);
  const auto test = [&](const Expr& x, const Expr& y) {
    return apply(name, op, DType::bool_, {x, y});
  };
  if (is_complex(type)) {
    if (op != Op::equal && op != Op::not_equal) refuse(name, type);
    const Expr z = promoted(a, type);
    const Expr w = promoted(b, type);
    return (op == Op::equal ? bitwise_and : bitwise_or)(test(real(z), real(w)),
                                                        test(imag(z), imag(w)));
  }
  if (is_integer(a.dtype()) && is_integer(b.dtype())) {
    if (may_not_fit(a, type)) return compared(name, op, astype(a, a.dtype()), b);
    if (may_not_fit(b, type)) return compared(name, op, a, astype(b, b.dtype()));
    // uint64 and a signed type promote to float64, which would lose their low bits.
    if (is_floating(type)) {
      const bool a_signed = a.dtype() != DType::uint64;
      const Expr if_negative = op == Op::not_equal || (op != Op::equal && a_signed);
      return where((a_signed ? a : b) < 0, if_negative,
                   test(astype(a, DType::uint64), astype(b, DType::uint64)));
    }
    // A number outside a narrow type's range can still be compared with it.
    if (size_of(type) < 4) type = DType::int32;
  }
  // A bare number is first rounded to the array's float type, so that 0.1 equals a stored 0.1.
  const auto ready = [&](const Expr& x) {
    return x.value().weak ? astype(x, type) : promoted(x, type);
  };
  return test(ready(a), ready(b));
}

/// Returns the quotient and the remainder as Python does, rounding toward minus infinity.
std::pair<Expr, Expr> divmod(std::string_view name, const Expr& x1, const Expr& x2) {
  const DType type = bool_as_int8(real_type(name, common_type(x1, x2)));
  const Expr a = promoted(x1, type);
  const Expr b = promoted(x2, type);
  const Expr left = binary(name, Op::modulo, type, a, b);
  const Expr overshot = (left != 0) & ((left < 0) != (b < 0));
  if (!is_floating(type))
    return {binary(name, Op::divide, type, a, b) - overshot, where(overshot, left + b, left)};
  const Expr whole = round((a - left) / b - overshot);
  return {where(b == 0, a / b, where(whole == 0, copysign(0, a / b), whole)),
          where(left == 0, copysign(0, b), where(overshot, left + b, left))};
}

Expr ignoring_nan(Expr (*choose)(const Expr&, const Expr&), const Expr& x1, const Expr& x2) {
  const Expr a = promoted(x1, common_type(x1, x2));
  const Expr b = promoted(x2, a.dtype());
  return where(isnan(a), b, where(isnan(b), a, choose(a, b)));
}

Expr truth(const Expr& x) { return x.dtype() == DType::bool_ ? promoted(x, DType::bool_) : x != 0; }

}  // namespace

#define SENNIT_TRANSCENDENTAL(name) \
  Expr name(const Expr& x) { return transcendental(#name, Op::name, complex::name, x); }
SENNIT_TRANSCENDENTAL(acos)
SENNIT_TRANSCENDENTAL(acosh)
SENNIT_TRANSCENDENTAL(asin)
SENNIT_TRANSCENDENTAL(asinh)
SENNIT_TRANSCENDENTAL(atan)
SENNIT_TRANSCENDENTAL(atanh)
SENNIT_TRANSCENDENTAL(cos)
SENNIT_TRANSCENDENTAL(cosh)
SENNIT_TRANSCENDENTAL(exp)
SENNIT_TRANSCENDENTAL(expm1)
SENNIT_TRANSCENDENTAL(log)
SENNIT_TRANSCENDENTAL(log10)
SENNIT_TRANSCENDENTAL(log1p)
SENNIT_TRANSCENDENTAL(log2)
SENNIT_TRANSCENDENTAL(sin)
SENNIT_TRANSCENDENTAL(sinh)
SENNIT_TRANSCENDENTAL(sqrt)
SENNIT_TRANSCENDENTAL(tan)
SENNIT_TRANSCENDENTAL(tanh)

Expr erf(const Expr& x) {
  return unary("erf", Op::erf, floating_type(real_type("erf", x.dtype())), x);
}
Expr atan2(const Expr& x1, const Expr& x2) { return binary_float("atan2", Op::atan2, x1, x2); }
Expr copysign(const Expr& x1, const Expr& x2) {
  return binary_float("copysign", Op::copysign, x1, x2);
}
Expr hypot(const Expr& x1, const Expr& x2) { return binary_float("hypot", Op::hypot, x1, x2); }

Expr angle(const Expr& x) { return is_complex(x.dtype()) ? atan2(imag(x), real(x)) : atan2(0, x); }
Expr exp2(const Expr& x) { return pow(2, promoted(x, floating_type(x.dtype()))); }
Expr deg2rad(const Expr& x) {
  return promoted(x, floating_type(real_type("deg2rad", x.dtype()))) * (std::numbers::pi / 180);
}
Expr rad2deg(const Expr& x) {
  return promoted(x, floating_type(real_type("rad2deg", x.dtype()))) * (180 / std::numbers::pi);
}

Expr ceil(const Expr& x) { return rounded("ceil", Op::ceil, x); }
Expr floor(const Expr& x) { return rounded("floor", Op::floor, x); }
Expr trunc(const Expr& x) { return rounded("trunc", Op::trunc, x); }
Expr round(const Expr& x) {
  return is_complex(x.dtype()) ? from_parts(round(real(x)), round(imag(x)))
                               : rounded("round", Op::round, x);
}

Expr positive(const Expr& x) { return promoted(x, x.dtype()); }
Expr conj(const Expr& x) {
  return is_complex(x.dtype()) ? from_parts(real(x), -imag(x)) : positive(x);
}
Expr square(const Expr& x) { return promoted(x, bool_as_int8(x.dtype())) * x; }
Expr reciprocal(const Expr& x) { return 1 / x; }

Expr negative(const Expr& x) {
  if (x.dtype() == DType::bool_) fail<TypeError>("negative: not defined for bool; use logical_not");
  return is_complex(x.dtype()) ? from_parts(-real(x), -imag(x))
                               : unary("negative", Op::negative, x.dtype(), x);
}

Expr abs(const Expr& x) {
  return is_complex(x.dtype()) ? hypot(real(x), imag(x)) : unary("abs", Op::abs, x.dtype(), x);
}

Expr sign(const Expr& x) {
  if (is_complex(x.dtype())) return complex::sign(x);
  if (is_floating(x.dtype())) return where(x == 0, 0, where(isnan(x), x, copysign(1, x)));
  if (x.dtype() == DType::bool_) refuse("sign", x.dtype());
  return promoted(x > 0, x.dtype()) - (x < 0);
}

Expr signbit(const Expr& x) {
  return is_floating(real_type("signbit", x.dtype())) ? copysign(1, x) < 0 : x < 0;
}
Expr isnan(const Expr& x) { return x != x; }  // NOLINT(misc-redundant-expression)

Expr isinf(const Expr& x) {
  if (is_complex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  if (!is_floating(x.dtype())) return isnan(x);
  return promoted(abs(x), working_type(x.dtype())) == std::numeric_limits<double>::infinity();
}

Expr isfinite(const Expr& x) { return !(isnan(x) | isinf(x)); }

Expr add(const Expr& x1, const Expr& x2) {
  const DType type = common_type(x1, x2);
  return is_complex(type) ? by_parts(add, x1, x2) : binary("add", Op::add, type, x1, x2);
}

Expr subtract(const Expr& x1, const Expr& x2) {
  const DType type = common_type(x1, x2);
  if (type == DType::bool_) fail<TypeError>("subtract: not defined for bool; use logical_xor");
  return is_complex(type) ? by_parts(subtract, x1, x2)
                          : binary("subtract", Op::subtract, type, x1, x2);
}

Expr multiply(const Expr& x1, const Expr& x2) {
  const DType type = common_type(x1, x2);
  if (is_complex(type)) return complex::multiply(in_precision(x1, type), in_precision(x2, type));
  return binary("multiply", Op::multiply, type, x1, x2);
}

Expr divide(const Expr& x1, const Expr& x2) {
  const DType type = common_type(x1, x2);
  if (is_complex(type)) return complex::divide(in_precision(x1, type), in_precision(x2, type));
  return binary("divide", Op::divide, is_floating(type) ? type : DType::float64, x1, x2);
}

Expr floor_divide(const Expr& x1, const Expr& x2) { return divmod("floor_divide", x1, x2).first; }
Expr remainder(const Expr& x1, const Expr& x2) { return divmod("remainder", x1, x2).second; }

Expr fmod(const Expr& x1, const Expr& x2) {
  return binary("fmod", Op::modulo, bool_as_int8(real_type("fmod", common_type(x1, x2))), x1, x2);
}

Expr pow(const Expr& x1, const Expr& x2) {
  const DType type = bool_as_int8(common_type(x1, x2));
  const Expr base = promoted(x1, type);
  const auto& number = x2.value().weak;
  if (number && number->parameter == none && to_complex(number->value) == 2.0) return square(base);
  if (is_complex(type)) return complex::pow(base, promoted(x2, type));
  Expr power = binary("pow", Op::pow, type, base, x2);
  if (kind_of(type) != Kind::signed_integer) return power;
  return where((promoted(x2, type) < 0) & (base != 1) & (base != -1), 0, power);
}

Expr minimum(const Expr& x1, const Expr& x2) {
  return binary("minimum", Op::minimum, real_type("minimum", common_type(x1, x2)), x1, x2);
}
Expr maximum(const Expr& x1, const Expr& x2) {
  return binary("maximum", Op::maximum, real_type("maximum", common_type(x1, x2)), x1, x2);
}

Expr fmin(const Expr& x1, const Expr& x2) { return ignoring_nan(minimum, x1, x2); }
Expr fmax(const Expr& x1, const Expr& x2) { return ignoring_nan(maximum, x1, x2); }

Expr logaddexp(const Expr& x1, const Expr& x2) {
  const Expr a = promoted(x1, floating_type("logaddexp", x1, x2));
  const Expr b = promoted(x2, a.dtype());
  return where(a == b, a + std::numbers::ln2, maximum(a, b) + log1p(exp(-abs(a - b))));
}

// This steps the bit pattern, so that a narrow float moves by its own ulp and not by float32's.
Expr nextafter(const Expr& x1, const Expr& x2) {
  const DType type = floating_type("nextafter", x1, x2);
  const Expr from = astype(x1, type);
  const Expr to = astype(x2, type);
  const Expr bits = reinterpreted(where(from == 0, copysign(0, to), from), raw_type(size_of(type)));
  const Expr away = (from == 0) | ((from < to) == (from > 0));
  return where(isnan(from) | isnan(to), from + to,
               where(from == to, to, reinterpreted(where(away, bits + 1, bits - 1), type)));
}

Expr equal(const Expr& x1, const Expr& x2) { return compared("equal", Op::equal, x1, x2); }
Expr not_equal(const Expr& x1, const Expr& x2) {
  return compared("not_equal", Op::not_equal, x1, x2);
}
Expr less(const Expr& x1, const Expr& x2) { return compared("less", Op::less, x1, x2); }
Expr less_equal(const Expr& x1, const Expr& x2) {
  return compared("less_equal", Op::less_equal, x1, x2);
}
Expr greater(const Expr& x1, const Expr& x2) { return compared("greater", Op::less, x2, x1); }
Expr greater_equal(const Expr& x1, const Expr& x2) {
  return compared("greater_equal", Op::less_equal, x2, x1);
}

#define SENNIT_BITWISE(name, op, adjust)                                                 \
  Expr name(const Expr& x1, const Expr& x2) {                                            \
    return binary(#name, Op::op, adjust(bits_type(#name, common_type(x1, x2))), x1, x2); \
  }
SENNIT_BITWISE(bitwise_and, bit_and, DType)
SENNIT_BITWISE(bitwise_or, bit_or, DType)
SENNIT_BITWISE(bitwise_xor, bit_xor, DType)
SENNIT_BITWISE(bitwise_left_shift, shift_left, bool_as_int8)
SENNIT_BITWISE(bitwise_right_shift, shift_right, bool_as_int8)

Expr bitwise_invert(const Expr& x) {
  return bits_type("bitwise_invert", x.dtype()) == DType::bool_ ? !x : -x - 1;
}
Expr logical_not(const Expr& x) { return truth(x) ^ true; }
Expr logical_and(const Expr& x1, const Expr& x2) { return truth(x1) & truth(x2); }
Expr logical_or(const Expr& x1, const Expr& x2) { return truth(x1) | truth(x2); }
Expr logical_xor(const Expr& x1, const Expr& x2) { return truth(x1) ^ truth(x2); }

Expr where(const Expr& condition, const Expr& x1, const Expr& x2) {
  const DType type = common_type(x1, x2);
  const Expr a = promoted(x1, type);
  const Expr b = promoted(x2, type);
  if (!is_complex(type)) return apply("where", Op::select, type, {a, b, truth(condition)});
  return from_parts(where(condition, real(a), real(b)), where(condition, imag(a), imag(b)));
}

Expr clip(const Expr& x, const std::optional<Expr>& min, const std::optional<Expr>& max) {
  const DType type = real_type("clip", x.dtype());
  // Small integers are clipped in their working type, so that a bound may lie outside their range.
  Expr result = promoted(x, is_integer(type) ? working_type(type) : type);
  if (min) result = maximum(result, *min);
  if (max) result = minimum(result, *max);
  if (result.dtype() == type) return result;
  if (is_floating(type)) return astype(result, type);
  if (is_floating(result.dtype()) || type == DType::bool_) {
    fail<TypeError>("clip: {} cannot hold these bounds; convert with astype", to_string(type));
  }
  const IntegerInfo limits = iinfo(type);
  return astype(minimum(maximum(result, limits.min), limits.max), type);
}

Expr detail::updated(const Expr& x, const Expr& result) {
  if ((is_floating(result.dtype()) && !is_floating(x.dtype())) ||
      (x.dtype() == DType::bool_ && result.dtype() != DType::bool_)) {
    fail<TypeError>("cannot update {} in place with a {} result; convert it with astype",
                    to_string(x.dtype()), to_string(result.dtype()));
  }
  if (result.shape() != x.shape()) {
    fail("cannot update shape {} in place with a result of shape {}", to_string(x.shape()),
         to_string(result.shape()));
  }
  return result.dtype() == x.dtype() ? result : astype(result, x.dtype());
}

}  // namespace sennit
