#include "gpu/cuda/cublas.hpp"

#include "core/settings.hpp"
#include "gpu/cuda/libraries.hpp"

namespace sennit::gpu::cuda {
namespace {

constexpr int status_allocation_failed = 3;
// This math mode keeps the partial sums of 16-bit floats in float32. Like the default mode, it uses
// no TF32.
constexpr int full_precision_reductions = 16;
constexpr int compute_float32 = 68;
constexpr int compute_float64 = 70;
constexpr int default_algorithm = -1;

/// The type's value in `cudaDataType`.
int data_type(DType type) {
  switch (type) {
    case DType::float32: return 0;
    case DType::float64: return 1;
    case DType::float16: return 2;
    case DType::complex64: return 4;
    case DType::complex128: return 5;
    case DType::bfloat16: return 14;
    default: fail<TypeError>("cuBLAS takes no {}", to_string(type));
  }
}

}  // namespace

template <class... Parameters>
void Cublas::call(const Function<Parameters...>& function,
                  std::type_identity_t<Parameters>... args) {
  const int status = function.call(args...);
  if (status == status_allocation_failed) fail<MemoryError>("{}: out of memory", function.name);
  if (status != 0) fail<DeviceError>("{}: {}", function.name, status_string_.call(status));
}

std::unique_ptr<Cublas> Cublas::open(int driver_version) {
  for (const std::filesystem::path& path : library_paths("cublas", "cublas", driver_version)) {
    try {
      auto cublas = std::make_unique<Cublas>(path);
      log("using {}", path.string());
      return cublas;
    } catch (const DeviceError& error) {
      log("{}", error.what());
    }
  }
  return nullptr;
}

Cublas::Cublas(const std::string& path) : library_(path) {
  call(create_, &handle_);
  call(set_math_mode_, handle_, full_precision_reductions);
}

void Cublas::multiply(Queue queue, const Gemm& gemm, std::span<std::byte> workspace) {
  call(set_stream_, handle_, queue);
  // With a workspace of its own, a call picks the same algorithm whatever other streams are doing.
  if (!workspace.empty()) call(set_workspace_, handle_, workspace.data(), workspace.size());

  const auto& [a, b, c, m, n, k, batch, wide_alpha, wide_beta] = gemm;
  const std::complex<float> narrow_alpha(wide_alpha);
  const std::complex<float> narrow_beta(wide_beta);
  const bool wide = part_of(c.type) == DType::float64;
  const void* alpha = wide ? static_cast<const void*>(&wide_alpha) : &narrow_alpha;
  const void* beta = wide ? static_cast<const void*>(&wide_beta) : &narrow_beta;
  const int compute = wide ? compute_float64 : compute_float32;
  if (batch == 1) {
    return call(gemm_, handle_, a.transposed, b.transposed, m, n, k, alpha, a.data,
                data_type(a.type), a.leading, b.data, data_type(b.type), b.leading, beta, c.data,
                data_type(c.type), c.leading, compute, default_algorithm);
  }
  call(batched_gemm_, handle_, a.transposed, b.transposed, m, n, k, alpha, a.data,
       data_type(a.type), a.leading, a.batch_stride, b.data, data_type(b.type), b.leading,
       b.batch_stride, beta, c.data, data_type(c.type), c.leading, c.batch_stride, batch, compute,
       default_algorithm);
}

}  // namespace sennit::gpu::cuda
