// Random arrays from a counter-based generator, Philox4x32-10. An element depends only on the seed
// and its row-major position.
#pragma once

#include "sennit/array.hpp"

namespace sennit::random {

/// In [0, 1), and the same bits on every device.
SENNIT_API Array uniform(const Dims& shape, std::uint64_t seed, DType type = DType::float64,
                         const Device& device = default_device());

/// With mean 0 and variance 1. Devices agree as far as their `log` and `cos` do.
SENNIT_API Array normal(const Dims& shape, std::uint64_t seed, DType type = DType::float64,
                        const Device& device = default_device());

}  // namespace sennit::random
