// The shapes of padded, rolled and joined arrays, and the checks that go with them.
#pragma once

#include <string_view>

#include "core/integers.hpp"
#include "sennit/copy.hpp"

namespace sennit::copying {

PadWidth width_of(const std::vector<PadWidth>& widths, int axis);
Dims padded_shape(const Dims& source, const std::vector<PadWidth>& widths, PadMode mode);

/// For each axis, how far it is rolled in all: from 0 to its length less 1.
Dims total_shifts(const Dims& shape, const Dims& shifts, const Dims& axes);

struct Joined {
  int axis;
  Dims shape;
  DType type;
};

Joined joined_kind(std::string_view operation, const std::vector<Array>& arrays, int axis);

}  // namespace sennit::copying
