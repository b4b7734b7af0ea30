// Turning elements into unsigned keys that sort in the same order. key_order.h has the formula,
// which kernels share, and this file gives its parameters for each type.
#pragma once

#include <utility>

#include "core/types.hpp"

namespace sennit::primitives {

#include "primitives/key_order.h"

/// Bools count as floats here: with no sign and an infinity of 0, every true byte is a NaN, and so
/// all true bytes get the same key.
constexpr bool has_float_keys(DType type) { return !is_integer(type); }

/// The order of any type but a complex one.
constexpr KeyOrder key_order(DType type, bool descending = false) {
  const u64 top_bit = u64{1} << (8 * size_of(type) - 1);
  const u64 reversal = descending ? 2 * top_bit - 1 : 0;
  switch (type) {
    case DType::float8_e4m3fn: return {top_bit, 0x7E, reversal};
    case DType::float8_e5m2: return {top_bit, 0x7C, reversal};
    case DType::float16: return {top_bit, 0x7C00, reversal};
    case DType::bfloat16: return {top_bit, 0x7F80, reversal};
    case DType::float32: return {top_bit, 0x7F800000, reversal};
    case DType::float64: return {top_bit, 0x7FF0000000000000, reversal};
    default: return {0, 0, kind_of(type) == Kind::signed_integer ? reversal ^ top_bit : reversal};
  }
}

/// Calls `visit(Bits(), is_float)`. `Bits` is the unsigned type as wide as the real `type`, and
/// `is_float` is a compile-time constant.
template <class Visitor>
decltype(auto) visit_key_type(DType type, const Visitor& visit) {
  const auto with = [&](auto bits) -> decltype(auto) {
    return has_float_keys(type) ? visit(bits, std::true_type()) : visit(bits, std::false_type());
  };
  switch (size_of(type)) {
    case 1: return with(u8());
    case 2: return with(u16());
    case 4: return with(u32());
    default: return with(u64());
  }
}

}  // namespace sennit::primitives
