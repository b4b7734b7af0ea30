#include "core/conversion.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace sennit {
namespace {

// Whether the scale is in float32's normal range. Zero, infinity and NaN count too, since they give
// the same products in either precision.
bool scales_in_float32(double scale) {
  using Limits = std::numeric_limits<float>;
  if (scale == 0 || !std::isfinite(scale)) return true;
  return std::abs(scale) >= Limits::min() && std::abs(scale) <= Limits::max();
}

}  // namespace

DType Conversion::carrier() const {
  using enum DType;
  if (scales()) {
    return fits_float32(from) && fits_float32(to) && scales_in_float32(scale) ? float32 : float64;
  }
  if (!is_floating(from) && !is_floating(to)) {
    return size_of(to == bool_ ? from : to) == 8 ? int64 : int32;
  }
  return part_of(from) == float64 || part_of(to) == float64 ? float64 : float32;
}

bool Conversion::rounds_to_odd() const {
  return !scales() && is_integer(from) && !fits_float32(from) && is_narrow_float(to);
}

bool Conversion::needs_float64() const { return !is_identity() && carrier() == DType::float64; }

void check_convertible(std::string_view operation, DType from, DType to) {
  if (is_complex(from) && !is_complex(to) && to != DType::bool_) {
    fail<TypeError>("{}: cannot convert {} to {}; take real or imag first", operation,
                    to_string(from), to_string(to));
  }
}

}  // namespace sennit
