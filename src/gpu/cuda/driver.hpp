// The CUDA back end.
#pragma once

#include "gpu/driver.hpp"

namespace sennit::gpu::cuda {

/// Creates no context: a device starts when it is first used.
Discovery discover();

/// The number of the device that each belongs to. They create no context either. Call after
/// `discover`.
int device_of_pointer(void* pointer);
int device_of_stream(void* stream);

}  // namespace sennit::gpu::cuda
