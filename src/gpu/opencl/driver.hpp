// The OpenCL back end.
#pragma once

#include "gpu/driver.hpp"

namespace sennit::gpu::opencl {

/// Lists the OpenCL devices, GPUs first, in an order that does not depend on the loader's. It
/// creates no context.
Discovery discover();

/// Returns `device` after checking that it is in the context, or the context's first if it is null.
void* device_in_context(void* context, void* device);

/// A driver that works in the caller's context.
std::unique_ptr<Driver> adopt_context(void* context, void* device);

}  // namespace sennit::gpu::opencl
