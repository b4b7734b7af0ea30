// The CUDA back end.
#pragma once

#include "gpu/driver.hpp"

namespace sennit::gpu::cuda {

/// Creates no context: a device starts when it is first used.
Discovery discover();

}  // namespace sennit::gpu::cuda
