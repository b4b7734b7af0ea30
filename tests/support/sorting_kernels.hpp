// Calls that between them use every kernel file of scans, sorts, compactions and searches.
#pragma once

#include "sennit/device.hpp"

namespace sennit::testing {

/// Does not look at results, so the device may be a fake one.
void use_sorting_kernels(const Device& device);

}  // namespace sennit::testing
