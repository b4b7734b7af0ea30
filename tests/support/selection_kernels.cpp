#include "support/selection_kernels.hpp"

namespace sennit::testing {

void use_selection_kernels(const Device& device) {
  for (const DType type : {DType::bfloat16, DType::int64, DType::complex128}) {
    const Array matrix = empty({64, 4096}, type, device);
    matmul(matrix, matrix.T().slice(1, {0, 3}));
    matmul(matrix.T(), empty({64}, type, device));
    matmul(matrix, matrix.T());
    matmul(matrix.reshape({-1, 4, 4}), matrix.reshape({-1, 4, 4}));
  }
}

}  // namespace sennit::testing
