// A dense product in the terms of a BLAS.
#pragma once

#include <complex>

#include "core/types.hpp"

namespace sennit {

/// `c = alpha * op(a) * op(b) + beta * c` on column-major matrices, for each of a batch.
/// Every length and leading dimension fits in 32 bits.
struct Gemm {
  struct Matrix {
    void* data;
    DType type;
    bool transposed;
    /// The distance between columns, and between the batch's matrices, in elements.
    i64 leading;
    i64 batch_stride;
  };

  Matrix a;
  Matrix b;
  Matrix c;
  i64 m;
  i64 n;
  i64 k;
  i64 batch;
  std::complex<double> alpha;
  std::complex<double> beta;
};

}  // namespace sennit
