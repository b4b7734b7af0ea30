// Sennit on the caller's OpenCL context, buffer and queue, between the caller's own commands.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <iostream>
#include <sennit/sennit.hpp>

namespace sn = sennit;

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr) != CL_SUCCESS) {
    std::cerr << "no OpenCL device\n";
    return 77;
  }
  std::array<float, 6> values{0, 1, 2, 3, 4, 5};
  constexpr std::size_t bytes = sizeof(values);
  cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 2 * bytes, nullptr, nullptr);
  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, values.data(), 0, nullptr, nullptr);
  {
    const sn::Device device = sn::opencl_device(context, id);
    const sn::StreamScope scope(sn::Stream(device, queue));
    const sn::Array in = sn::wrap(buffer, {2, 3}, sn::DType::float32, device);
    const sn::Array out =
        sn::wrap(buffer, {3, 2}, sn::DType::float32, device, {.byte_offset = bytes});
    sn::copy(in.T(), out);
  }
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, bytes, bytes, values.data(), 0, nullptr, nullptr);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  for (const float value : values) std::cout << value << ' ';
  std::cout << '\n';
  return values == std::array<float, 6>{0, 3, 1, 4, 2, 5} ? 0 : 1;
}
