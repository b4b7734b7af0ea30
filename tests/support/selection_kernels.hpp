// Calls that between them use every kernel of indexing and of the dense products.
#pragma once

#include "sennit/sennit.hpp"

namespace sennit::testing {

/// None of the calls reads a result, so the device may be a fake.
void use_selection_kernels(const Device& device);

}  // namespace sennit::testing
