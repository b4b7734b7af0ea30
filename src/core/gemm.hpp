// The arguments of a dense matrix product, in the form that a BLAS takes them.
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
    /// `leading` is the distance between columns, and `batch_stride` that between the batch's
    /// matrices. Both count elements.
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
