// The CUDA back end.
#pragma once

#include "gpu/driver.hpp"

namespace sennit::gpu::cuda {

/// Lists the CUDA devices. It creates no context: a device starts when it is first used.
Discovery discover();

/// These return the number of the device that a pointer or a stream belongs to. They create no
/// context either. Call them after `discover`.
int device_of_pointer(void* pointer);
int device_of_stream(void* stream);

}  // namespace sennit::gpu::cuda
