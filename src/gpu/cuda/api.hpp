// The part of CUDA's driver API that Sennit calls, so that building needs no toolkit.
#pragma once

#include <cstddef>

#include "gpu/shared_library.hpp"

namespace sennit::gpu::cuda {

using Result = int;
inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result not_ready = 600;

enum class Attribute : int {
  max_grid_x = 5,
  shared_bytes = 8,
  processors = 16,
  capability_major = 75,
  capability_minor = 76,
};

inline constexpr int pointer_attribute_device_ordinal = 9;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr unsigned event_disable_timing = 2;

// Contexts, modules, functions, streams, events and device pointers are all passed as `void*`.
struct Api {
  SharedLibrary library{"libcuda.so.1"};

  template <class... Args>
  using Function = Symbol<Result(Args...)>;

  Function<unsigned> init{library, "cuInit"};
  Function<int*> driver_version{library, "cuDriverGetVersion"};
  Function<Result, const char**> error_string{library, "cuGetErrorString"};

  Function<int*> device_count{library, "cuDeviceGetCount"};
  Function<int*, int> device_get{library, "cuDeviceGet"};
  Function<char*, int, int> device_name{library, "cuDeviceGetName"};
  Function<std::size_t*, int> device_memory{library, "cuDeviceTotalMem_v2"};
  Function<int*, Attribute, int> device_attribute{library, "cuDeviceGetAttribute"};

  Function<void**, int> context_retain{library, "cuDevicePrimaryCtxRetain"};
  Function<void**> context_current{library, "cuCtxGetCurrent"};
  Function<void*> context_set{library, "cuCtxSetCurrent"};
  Function<int*> context_device{library, "cuCtxGetDevice"};
  Function<> context_synchronize{library, "cuCtxSynchronize"};
  /// This function is null before CUDA 12.5.
  Result (*context_record)(void*, void*) = library.find<Result(void*, void*)>("cuCtxRecordEvent");

  Function<void**, std::size_t> allocate{library, "cuMemAlloc_v2"};
  Function<void*> free{library, "cuMemFree_v2"};
  Function<void**, std::size_t, void*> allocate_in_stream{library, "cuMemAllocAsync"};
  Function<void*, void*> free_in_stream{library, "cuMemFreeAsync"};
  Function<void**, std::size_t, unsigned> allocate_host{library, "cuMemHostAlloc"};
  Function<void*, int, void*> pointer_attribute{library, "cuPointerGetAttribute"};
  Function<void*, const void*, std::size_t, void*> upload{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, const void*, std::size_t, void*> download{library, "cuMemcpyDtoHAsync_v2"};
  Function<void*, const void*, std::size_t, void*> copy{library, "cuMemcpyDtoDAsync_v2"};

  Function<void**, const void*> module_load{library, "cuModuleLoadData"};
  Function<void**, void*, const char*> module_function{library, "cuModuleGetFunction"};
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, "cuLaunchKernel"};

  Function<void*, unsigned long long*> stream_id{library, "cuStreamGetId"};
  Function<void*, void**> stream_context{library, "cuStreamGetCtx"};
  Function<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Function<void*, int*> stream_is_capturing{library, "cuStreamIsCapturing"};
  Function<void*, void*, unsigned> stream_wait{library, "cuStreamWaitEvent"};

  Function<void**, unsigned> event_create{library, "cuEventCreate"};
  Function<void*, void*> event_record{library, "cuEventRecord"};
  Function<void*> event_query{library, "cuEventQuery"};
  Function<void*> event_synchronize{library, "cuEventSynchronize"};
};

}  // namespace sennit::gpu::cuda
