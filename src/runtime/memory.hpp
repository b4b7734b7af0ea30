// Arrays over new memory.
#pragma once

#include "sennit/array.hpp"

namespace sennit {

/// An array whose elements are adjacent, with its axes in memory as `order` lists them, outermost
/// first.
Array empty_in_order(const Dims& shape, const Dims& order, DType type, const Device& device);

}  // namespace sennit
