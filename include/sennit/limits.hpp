// What each type can hold.
#pragma once

#include "sennit/dtype.hpp"

namespace sennit {

/// Whether `from` promotes to `to`.
SENNIT_API bool can_cast(DType from, DType to);

struct FloatInfo {
  int bits;
  /// The distance from 1 to the next larger value.
  double eps;
  double max;
  double min;
  double smallest_normal;
  double smallest_subnormal;
  DType dtype;
};

/// The limits of a floating-point type. A complex type has those of its real and imaginary parts.
SENNIT_API FloatInfo finfo(DType type);

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};

SENNIT_API IntegerInfo iinfo(DType type);

}  // namespace sennit
