// The part of OpenCL 1.2 that Sennit calls, from the system's loader.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "gpu/shared_library.hpp"

namespace sennit::gpu::opencl {

#define SENNIT_OPENCL(name) \
  Symbol<decltype(cl##name)> name { library, "cl" #name }

struct Api {
  SharedLibrary library{"libOpenCL.so.1"};

  SENNIT_OPENCL(GetPlatformIDs);
  SENNIT_OPENCL(GetPlatformInfo);
  SENNIT_OPENCL(GetDeviceIDs);
  SENNIT_OPENCL(GetDeviceInfo);
  SENNIT_OPENCL(CreateContext);
  SENNIT_OPENCL(RetainContext);
  SENNIT_OPENCL(GetContextInfo);
  SENNIT_OPENCL(CreateCommandQueue);
  SENNIT_OPENCL(RetainCommandQueue);
  SENNIT_OPENCL(ReleaseCommandQueue);
  SENNIT_OPENCL(GetCommandQueueInfo);
  SENNIT_OPENCL(CreateBuffer);
  SENNIT_OPENCL(ReleaseMemObject);
  SENNIT_OPENCL(GetMemObjectInfo);
  SENNIT_OPENCL(CreateProgramWithSource);
  SENNIT_OPENCL(CreateProgramWithBinary);
  SENNIT_OPENCL(BuildProgram);
  SENNIT_OPENCL(GetProgramInfo);
  SENNIT_OPENCL(GetProgramBuildInfo);
  SENNIT_OPENCL(ReleaseProgram);
  SENNIT_OPENCL(CreateKernel);
  SENNIT_OPENCL(GetKernelWorkGroupInfo);
  SENNIT_OPENCL(SetKernelArg);
  SENNIT_OPENCL(EnqueueNDRangeKernel);
  SENNIT_OPENCL(EnqueueReadBuffer);
  SENNIT_OPENCL(EnqueueWriteBuffer);
  SENNIT_OPENCL(EnqueueCopyBuffer);
  SENNIT_OPENCL(EnqueueMapBuffer);
  SENNIT_OPENCL(EnqueueMigrateMemObjects);
  SENNIT_OPENCL(EnqueueMarkerWithWaitList);
  SENNIT_OPENCL(EnqueueBarrierWithWaitList);
  SENNIT_OPENCL(GetEventInfo);
  SENNIT_OPENCL(WaitForEvents);
  SENNIT_OPENCL(ReleaseEvent);
  SENNIT_OPENCL(Flush);
  SENNIT_OPENCL(Finish);
};

#undef SENNIT_OPENCL

inline const Api& api() {
  static const Api loaded;
  return loaded;
}

inline bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

inline void check(cl_int status, const char* function) {
  if (is_out_of_memory(status)) fail<MemoryError>("{}: out of memory", function);
  if (status != CL_SUCCESS) fail<DeviceError>("{} failed with OpenCL error {}", function, status);
}

/// Calls a function that returns its status.
template <class... Parameters>
void call(const Symbol<cl_int(Parameters...)>& function, std::type_identity_t<Parameters>... args) {
  check(function.call(args...), function.name);
}

/// Calls a function whose last parameter takes its status.
template <class Function, class... Args>
auto create(const Function& function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto object = function.call(args..., &status);
  check(status, function.name);
  return object;
}

/// Calls one of the clGet...Info functions for a single value.
template <class T, class Function, class... Args>
T query(const Function& function, Args... args) {
  T value{};
  call(function, args..., sizeof(T), &value, nullptr);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

template <class T, class Function, class... Args>
std::vector<T> query_list(const Function& function, Args... args) {
  std::size_t bytes = 0;
  call(function, args..., 0, nullptr, &bytes);
  std::vector<T> values(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  call(function, args..., bytes, values.data(), nullptr);
  return values;
}

template <class Function, class... Args>
std::string query_text(const Function& function, Args... args) {
  std::vector<char> text = query_list<char>(function, args...);
  text.push_back('\0');
  return text.data();
}

}  // namespace sennit::gpu::opencl
