// The shapes of padded, rolled and joined arrays, and the checks that go with them.
#pragma once

#include <string_view>

#include "core/integers.hpp"
#include "sennit/copy.hpp"

namespace sennit::copying {

PadWidth width_of(const std::vector<PadWidth>& widths, int axis);
Dims padded_shape(const Dims& source, const std::vector<PadWidth>& widths, PadMode mode);

/// Returns each axis's total shift, in [0, length).
Dims total_shifts(const Dims& shape, const Dims& shifts, const Dims& axes);

// The result of a join: its axis (never negative), shape and type.
struct Joined {
  int axis;
  Dims shape;
  DType type;
};

Joined joined_kind(std::string_view operation, const std::vector<Array>& arrays, int axis);

}  // namespace sennit::copying
