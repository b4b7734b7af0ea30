// Compiling and launching OpenCL kernels.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/opencl/api.hpp"

namespace sennit::gpu::opencl {

std::unique_ptr<Compiler> make_compiler(cl_context context, cl_device_id device);

std::unique_ptr<Kernel> load_kernel(cl_context context, cl_device_id device,
                                    cl_command_queue default_queue, const std::string& binary,
                                    const char* name, i64 shared_bytes);

bool has_float64(cl_device_id device);
bool is_nvidias(cl_device_id device);

}  // namespace sennit::gpu::opencl
