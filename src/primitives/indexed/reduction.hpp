// What scatters and segmented reductions know about combining values.
#pragma once

#include <cmath>
#include <limits>

#include "core/types.hpp"
#include "sennit/selection.hpp"

namespace sennit::primitives {

/// The type in which values are combined, which has at least 32 bits.
constexpr DType combining_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_floating(type) ? DType::float32 : DType::int32;
}

/// Bools are added by taking their maximum, which cannot wrap around.
constexpr Reduce reduction_for(DType type, Reduce reduce) {
  return type == DType::bool_ && reduce == Reduce::add ? Reduce::max : reduce;
}

/// The value that leaves any other unchanged when it is combined with it.
inline Scalar neutral_value(DType type, Reduce reduce) {
  if (reduce == Reduce::add) {
    return is_complex(type)    ? Scalar(std::complex(-0.0, -0.0))
           : is_floating(type) ? Scalar(-0.0)
                               : 0;
  }
  const bool greatest = reduce == Reduce::min;
  if (type == DType::bool_) return greatest;
  if (is_floating(type)) return (greatest ? 1 : -1) * std::numeric_limits<double>::infinity();
  const u64 all_bits = ~u64{0} >> (64 - 8 * size_of(type));
  if (kind_of(type) == Kind::unsigned_integer) return greatest ? all_bits : 0;
  return static_cast<i64>(greatest ? all_bits >> 1 : ~(all_bits >> 1));
}

struct Add {
  template <class T>
  T operator()(T a, T b) const {
    return a + b;
  }
};

template <Reduce reduce>
struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    const bool better = reduce == Reduce::min ? b < a : b > a;
    return better || std::isnan(b) ? b : a;
  }
};

/// Calls `visit(T{}, combine)` with the C++ type and the function for a combining type. Signed
/// integers are added as unsigned ones, which wrap.
template <class Visitor>
auto visit_reduction(DType type, Reduce reduce, const Visitor& visit) {
  const auto extreme = [&](auto zero) {
    return reduce == Reduce::min ? visit(zero, Extreme<Reduce::min>())
                                 : visit(zero, Extreme<Reduce::max>());
  };
  const bool adds = reduce == Reduce::add;
  switch (type) {
    case DType::int32: return adds ? visit(u32{}, Add()) : extreme(i32{});
    case DType::uint32: return adds ? visit(u32{}, Add()) : extreme(u32{});
    case DType::int64: return adds ? visit(u64{}, Add()) : extreme(i64{});
    case DType::uint64: return adds ? visit(u64{}, Add()) : extreme(u64{});
    case DType::float32: return adds ? visit(float{}, Add()) : extreme(float{});
    case DType::float64: return adds ? visit(double{}, Add()) : extreme(double{});
    case DType::complex64: return visit(std::complex<float>{}, Add());
    default: return visit(std::complex<double>{}, Add());
  }
}

/// Combines `count` values, of which there is at least one, in an order that depends only on the
/// count. Long runs use several accumulators, which is both faster and more accurate.
template <class Combine, class ValueAt>
auto combine_all(i64 count, Combine combine, const ValueAt& value_at) {
  constexpr int ways = 8;
  auto total = value_at(0);
  i64 done = 1;
  if (count >= 4 * ways) {
    decltype(total) parts[ways];
    for (int j = 0; j < ways; ++j) parts[j] = value_at(j);
    for (done = ways; done + ways <= count; done += ways) {
      for (int j = 0; j < ways; ++j) parts[j] = combine(parts[j], value_at(done + j));
    }
    total = parts[0];
    for (int j = 1; j < ways; ++j) total = combine(total, parts[j]);
  }
#pragma GCC unroll 1
  for (; done < count; ++done) total = combine(total, value_at(done));
  return total;
}

}  // namespace sennit::primitives
