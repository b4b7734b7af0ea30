// How an element of one type becomes one of another. Every back end takes the route chosen here.
#pragma once

#include <string_view>

#include "core/types.hpp"

namespace sennit {

struct Conversion {
  DType from;
  DType to;
  double scale = 1;

  bool scales() const { return scale != 1; }
  bool is_identity() const { return from == to && !scales(); }

  /// The type in which a value, or each part of a complex one, travels from `from` to `to`, and in
  /// which it is scaled: int32, int64, float32 or float64.
  DType carrier() const;

  /// Whether the conversion to the carrier is inexact and another rounding follows. The first then
  /// rounds to odd, so that the two together give the result of a single rounding.
  bool rounds_to_odd() const;

  bool needs_float64() const;
};

/// Throws if the conversion would drop imaginary parts.
void check_convertible(std::string_view operation, DType from, DType to);

}  // namespace sennit
