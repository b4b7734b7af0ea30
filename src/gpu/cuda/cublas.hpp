// NVIDIA's BLAS, opened at run time.
#pragma once

#include <memory>

#include "gpu/driver.hpp"
#include "gpu/shared_library.hpp"

namespace sennit::gpu::cuda {

/// A cuBLAS handle. It belongs to the context that is current when it is opened, which must be
/// current for each call.
class Cublas {
 public:
  /// Returns null if no cuBLAS that suits the driver is installed.
  static std::unique_ptr<Cublas> open(int driver_version);
  explicit Cublas(const std::string& path);

  void multiply(Queue queue, const Gemm& gemm, std::span<std::byte> workspace);

 private:
  template <class... Args>
  using Function = Symbol<int(Args...)>;

  template <class... Parameters>
  void call(const Function<Parameters...>& function, std::type_identity_t<Parameters>... args);

  SharedLibrary library_;
  Symbol<const char*(int)> status_string_{library_, "cublasGetStatusString"};
  Function<void**> create_{library_, "cublasCreate_v2"};
  Function<void*, int> set_math_mode_{library_, "cublasSetMathMode"};
  Function<void*, void*> set_stream_{library_, "cublasSetStream_v2"};
  Function<void*, void*, std::size_t> set_workspace_{library_, "cublasSetWorkspace_v2"};
  Function<void*, int, int, int, int, int, const void*, const void*, int, int, const void*, int,
           int, const void*, void*, int, int, int, int>
      gemm_{library_, "cublasGemmEx"};
  Function<void*, int, int, int, int, int, const void*, const void*, int, int, i64, const void*,
           int, int, i64, const void*, void*, int, int, i64, int, int, int>
      batched_gemm_{library_, "cublasGemmStridedBatchedEx"};
  void* handle_ = nullptr;
};

}  // namespace sennit::gpu::cuda
