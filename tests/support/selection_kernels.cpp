#include "support/selection_kernels.hpp"

#include "primitives/segments.hpp"

namespace sennit::testing {

void use_selection_kernels(const Device& device) {
  for (const DType type : {DType::bfloat16, DType::int64, DType::complex128}) {
    const Array matrix = empty({64, 4096}, type, device);
    matmul(matrix, matrix.T().slice(1, {0, 3}));
    matmul(matrix.T(), empty({64}, type, device));
    matmul(matrix, matrix.T());
    matmul(matrix.reshape({-1, 4, 4}), matrix.reshape({-1, 4, 4}));
  }
  const Array indices = empty({100}, DType::int16, device);
  const SelectOptions adding{.axis = 0, .mode = IndexMode::drop, .reduce = Reduce::add};
  take(empty({9, 4}, DType::float32, device), indices, {.axis = 0, .mode = IndexMode::clip});
  put(empty({9}, DType::uint8, device), indices, indices, {.mode = IndexMode::drop});
  put(empty({1'000'000}, DType::int64, device), indices, indices, adding);
  put(empty({9, 4}, DType::complex64, device), indices, indices[{ellipsis, newaxis}], adding);
  primitives::reduce_segments(empty({100}, DType::float16, device),
                              empty({5}, DType::int32, device), {.reduce = Reduce::max});
}

}  // namespace sennit::testing
