// Asks for every sparse kernel.
#pragma once

#include "sennit/device.hpp"

namespace sennit::testing {

/// Runs nothing, so the device may be a fake one, on which no structure could be counted.
void load_sparse_kernels(const Device& device);

}  // namespace sennit::testing
