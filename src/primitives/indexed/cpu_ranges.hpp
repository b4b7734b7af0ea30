// SIMD tests of a block of indices against a range of positions.
#pragma once

#include <span>

#include "core/layout.hpp"

namespace sennit::primitives {

bool is_any_outside(std::span<const i64> indices, Range range);

/// Writes to `list` each i for which `indices[i]` is in the range, and returns how many there are.
/// It may write up to `list_overshoot` more items after them.
i64 list_inside(std::span<const i64> indices, Range range, u16* list);
inline constexpr i64 list_overshoot = 8;

}  // namespace sennit::primitives
