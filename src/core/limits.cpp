// can_cast, finfo and iinfo.
#include "sennit/limits.hpp"

#include <cfloat>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace sennit {

bool can_cast(DType from, DType to) { return result_type(from, to) == to; }

FloatInfo finfo(DType type) {
  const DType part = part_of(type);
  const auto limits = [&](double eps, double max, double smallest_normal) {
    const int bits = 8 * size_of(part);
    return FloatInfo{bits, eps, max, -max, smallest_normal, smallest_normal * eps, part};
  };
  switch (part) {
    case DType::float8_e4m3fn: return limits(0x1p-3, 0x1.Cp8, 0x1p-6);
    case DType::float8_e5m2: return limits(0x1p-2, 0x1.Cp15, 0x1p-14);
    case DType::float16: return limits(0x1p-10, 0x1.FFCp15, 0x1p-14);
    case DType::bfloat16: return limits(0x1p-7, 0x1.FEp127, 0x1p-126);
    case DType::float32: return limits(FLT_EPSILON, FLT_MAX, FLT_MIN);
    case DType::float64: return limits(DBL_EPSILON, DBL_MAX, DBL_MIN);
    default: fail<TypeError>("finfo: {} is not a floating-point type", to_string(type));
  }
}

IntegerInfo iinfo(DType type) {
  if (!is_integer(type)) fail<TypeError>("iinfo: {} is not an integer type", to_string(type));
  const int bits = 8 * size_of(type);
  const bool is_signed = kind_of(type) == Kind::signed_integer;
  const u64 max = ~u64{0} >> (64 - bits + (is_signed ? 1 : 0));
  return {bits, max, is_signed ? static_cast<i64>(~max) : 0, type};
}

}  // namespace sennit
