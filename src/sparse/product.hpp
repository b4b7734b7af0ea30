// A checked product, as the back ends get it.
#pragma once

#include <complex>

#include "core/storage.hpp"

namespace sennit::sparse {

/// `out = alpha * A * x + beta * out` for matrices `x` and `out`. The output is not empty and
/// overlaps no input.
struct Product {
  const Array& x;
  const Array& out;
  /// The type that sums are made in: float32, float64, complex64 or complex128.
  DType working;
  std::complex<double> alpha;
  std::complex<double> beta;
  /// Whether the matrix's values are conjugated first.
  bool conjugate;

  i64 columns() const { return out.shape()[1]; }
  bool reads_out() const { return beta != 0.0; }
};

/// The type that holds sums of values of `type`.
inline DType working_type(DType type) { return result_type(type, DType::float32); }

}  // namespace sennit::sparse
