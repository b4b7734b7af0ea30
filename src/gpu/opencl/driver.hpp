// The OpenCL back end.
#pragma once

#include "gpu/driver.hpp"

namespace sennit::gpu::opencl {

/// GPUs come first, then an order that does not depend on the loader's. Creates no context.
Discovery discover();

/// `device`, once it is known to belong to the caller's context; or for null, the context's first.
void* device_in_context(void* context, void* device);

/// A driver that works in the caller's context.
std::unique_ptr<Driver> adopt_context(void* context, void* device);

}  // namespace sennit::gpu::opencl
