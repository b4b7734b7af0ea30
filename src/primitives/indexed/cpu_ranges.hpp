// SIMD tests of a block of indices against a range of positions.
#pragma once

#include <span>

#include "core/layout.hpp"

namespace sennit::primitives {

bool is_any_outside(std::span<const i64> indices, Range range);

/// Lists which of the indices are in the range, and returns their number. It may write
/// `list_overshoot` items past those.
i64 list_inside(std::span<const i64> indices, Range range, u16* list);
inline constexpr i64 list_overshoot = 8;

}  // namespace sennit::primitives
