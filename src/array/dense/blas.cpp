#include "array/dense/blas.hpp"

#include <algorithm>
#include <limits>

#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

constexpr i64 largest_blas_integer = std::numeric_limits<i32>::max();

/// The distance between columns, if a BLAS can take the matrices as column-major.
std::optional<i64> leading_dimension(const Array& matrices) {
  const i64 rows = matrices.shape(-2);
  const i64 leading = matrices.shape(-1) == 1 ? rows : column_stride(matrices);
  if (rows > 1 && row_stride(matrices) != 1) return std::nullopt;
  if (leading < rows || leading > largest_blas_integer) return std::nullopt;
  return leading;
}

bool is_usable(const Array& matrices, DType type) {
  const auto runs_backwards = [](i64 stride) { return stride < 0; };
  return matrices.dtype() == type && std::ranges::none_of(matrices.strides(), runs_backwards) &&
         (leading_dimension(matrices) || leading_dimension(matrix_transpose(matrices)));
}

Array usable(const Array& matrices, DType type) {
  if (is_usable(matrices, type)) return matrices;
  if (!is_column_major(matrices)) return row_major_copy(matrices, type);
  return matrix_transpose(row_major_copy(matrix_transpose(matrices), type));
}

Gemm::Matrix described(const Array& matrices) {
  const std::optional<i64> leading = leading_dimension(matrices);
  return {bytes_of(matrices), matrices.dtype(), !leading,
          leading ? *leading : *leading_dimension(matrix_transpose(matrices)),
          matrices.ndim() > 2 ? matrices.strides()[0] : 0};
}

}  // namespace

bool suits_blas(const Product& product) {
  return is_floating(product.type) && std::max({product.rows(), product.columns(), product.depth(),
                                                product.batch()}) <= largest_blas_integer;
}

void run_in_blas(const Product& product, DType operand_type,
                 FunctionRef<void(const Gemm&, const Product&)> run) {
  Product ready = product;
  ready.a = usable(product.a, operand_type);
  ready.b = usable(product.b, operand_type);
  const DType working = product.working();
  const bool in_place = is_usable(product.out, operand_type) || is_usable(product.out, working);
  if (!in_place) {
    ready.out = empty(product.out.shape(), working, product.out.device());
    if (product.reads_out()) copy(product.out, ready.out);
  }
  (leading_dimension(ready.out) ? ready : ready.transposed())
      .for_each_part(1, [&](const Product& part) {
        run({described(part.a), described(part.b), described(part.out), part.rows(), part.columns(),
             part.depth(), part.batch(), to_complex(part.alpha), to_complex(part.beta)},
            part);
      });
  if (!in_place) copy(ready.out, product.out);
}

}  // namespace sennit::dense
