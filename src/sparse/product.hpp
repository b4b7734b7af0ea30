// A checked product, as the back ends get it.
#pragma once

#include <complex>

#include "core/storage.hpp"
#include "sennit/creation.hpp"
#include "sennit/sparse.hpp"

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
  /// If this is set, `gamma * addend` is added to the result. It has the layout of `out`, and both
  /// have the working type.
  const Array* addend = nullptr;
  double gamma = 0;
  /// If this is set, the product also takes the dot product of this array with `A * x`. The array
  /// has the layout and type that an addend would. The product must have one column, and no `alpha`
  /// or addend, nor a `beta` unless it has `out_rows`. The back end leaves one term for each block
  /// in `dot_terms`, which it reallocates if the size is wrong.
  const Array* dot_with = nullptr;
  Array* dot_terms = nullptr;
  /// If this is set, the matrix's row i stands for row `out_rows[i]` of `out` and of `dot_with`.
  /// The rows are distinct int64 numbers, `beta` must be 1, and there must be no addend. Only the
  /// CPU supports this.
  const Array* out_rows = nullptr;

  i64 columns() const { return out.shape()[1]; }
  bool reads_out() const { return beta != 0.0; }
  void make_room_for_dot(i64 blocks) const {
    if (dot_terms->size() != blocks) *dot_terms = empty({blocks}, working, out.device());
  }
};

/// The type that holds sums of values of `type`.
inline DType working_type(DType type) { return result_type(type, DType::float32); }

/// The type of a product's result, for these types of its operands.
DType product_type(DType matrix, DType x, const MatmulOptions& options);
/// Checks the operands of a product whose result has this shape, and returns its working type.
DType check_product(const Dims& shape, DType matrix, const Device& device, const Array& x,
                    const Array& out, const MatmulOptions& options);

}  // namespace sennit::sparse
