// NVIDIA's run-time compiler.
#pragma once

#include <memory>

#include "gpu/driver.hpp"

namespace sennit::gpu::cuda {

/// A compiler for a compute capability, such as 90, and a driver version, such as 13000.
/// Throws DeviceError, with advice, if there is no NVRTC that suits them.
std::unique_ptr<Compiler> make_compiler(int capability, int driver_version);

}  // namespace sennit::gpu::cuda
