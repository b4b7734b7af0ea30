// A checked dense product, as the back ends get it.
#pragma once

#include "core/function_ref.hpp"
#include "core/storage.hpp"
#include "cpu/convert.hpp"

namespace sennit::dense {

/// `out = alpha * a * b + beta * out`. The three arrays have the same batch axes, followed by a
/// matrix's two. None is empty, and `out` overlaps neither of the others.
struct Product {
  Array a;
  Array b;
  Array out;
  /// The type that the operands promote to.
  DType type;
  Scalar alpha = 1;
  Scalar beta = 0;

  i64 rows() const { return out.shape(-2); }
  i64 columns() const { return out.shape(-1); }
  /// The number of terms in each sum.
  i64 depth() const { return a.shape(-1); }
  int batch_rank() const { return out.ndim() - 2; }
  i64 batch() const { return out.size() / rows() / columns(); }
  bool reads_out() const { return to_complex(beta) != 0.0; }

  /// The type in which sums are made, which has at least 32 bits.
  DType working() const;
  /// `alpha` or `beta` in the working type.
  cpu::Element factor(const Scalar& value) const;

  /// The equivalent product of the transposes, with the operands exchanged.
  Product transposed() const;
  /// The equivalent product with the fewest batch axes. A batch axis along which only one operand
  /// varies is merged into that operand's rows or columns.
  Product simplified() const;
  /// Calls `visit` for parts that together make the product, and have at most `rank` batch axes.
  void for_each_part(int rank, FunctionRef<void(const Product&)> visit) const;
};

/// The distances from a matrix's element to the one below it and the one to its right.
inline i64 row_stride(const Array& matrix) { return matrix.strides()[matrix.ndim() - 2]; }
inline i64 column_stride(const Array& matrix) { return matrix.strides().back(); }

/// Whether a matrix's elements lie nearer together down its columns than along its rows.
inline bool is_column_major(const Array& matrix) {
  if (matrix.shape(-2) == 1 || matrix.shape(-1) == 1) return matrix.shape(-2) > 1;
  return std::abs(row_stride(matrix)) < std::abs(column_stride(matrix));
}

/// A row-major copy of some matrices. Matrices that are repeated by broadcasting are copied once.
Array row_major_copy(const Array& matrices, DType type);

void multiply_on_cpu(const Product& product);
void multiply_on_gpu(const Product& product);

}  // namespace sennit::dense
