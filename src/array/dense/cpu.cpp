// Choosing how the CPU runs a dense product: in plain loops, in its own blocks, or in a BLAS.
#include <utility>

#include "array/dense/blas.hpp"
#include "array/dense/cblas.hpp"
#include "array/dense/cpu_blocks.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

// The sizes below count the multiplications in one matrix product.
constexpr double most_tiny_real = 4 * 4 * 4;
constexpr double most_tiny_complex = 6 * 6 * 6;
/// A BLAS runs a product up to this size on one thread. A batch of them is therefore faster in
/// Sennit's own blocks, which share the batch among the threads.
constexpr double most_batched_in_blocks = 64 * 64 * 64;

bool is_aligned(const Array& array) {
  return address_of(array) % size_of(part_of(array.dtype())) == 0;
}

void write_scaled(const Product& product, const Expr& sums) {
  const auto by = [](const Scalar& factor, const Expr& z) {
    return to_complex(factor) == 1.0 ? z : z * factor;
  };
  const Expr result = by(product.alpha, sums);
  copy(product.reads_out() ? result + by(product.beta, astype(product.out, product.type)) : result,
       product.out);
}

/// Computes a complex product as a real one. `a` is viewed as real numbers, and each row of `b` is
/// followed by that row times i.
Array complex_by_real_product(const Product& product) {
  const DType real_type = part_of(product.type);
  const bool a_is_ready = product.a.dtype() == product.type && column_stride(product.a) == 1;
  const Array a = a_is_ready ? product.a : row_major_copy(product.a, product.type);
  Dims shape = product.b.shape();
  shape[shape.size() - 2] *= 2;
  const Array doubled = empty(shape, product.type, Device());
  const Array b = copy(product.b, doubled.slice(-2, {0, std::nullopt, 2}));
  const Array times_i = doubled.slice(-2, {1, std::nullopt, 2});
  evaluate({-imag(b), real(b)}, {real(times_i), imag(times_i)});
  Array sums = empty(product.out.shape(), product.type, Device());
  multiply_on_cpu({a.view(real_type), doubled.view(real_type), sums.view(real_type), real_type});
  return sums;
}

}  // namespace

void multiply_on_cpu(const Product& given) {
  Product product = given.columns() > given.rows() ? given.transposed() : given;
  if (!is_aligned(product.out)) {
    const Array out = std::exchange(product.out, copy(product.out));
    multiply_on_cpu(product);
    copy(product.out, out);
    return;
  }
  for (Array* operand : {&product.a, &product.b}) {
    if (!is_aligned(*operand)) *operand = row_major_copy(*operand, operand->dtype());
  }

  const DType working = product.working();
  const bool complex = is_complex(working);
  const double size = static_cast<double>(product.rows() * product.columns()) * product.depth();
  const bool converts = product.a.dtype() != working || product.b.dtype() != working ||
                        product.out.dtype() != working;
  if (!converts && size <= (complex ? most_tiny_complex : most_tiny_real))
    return multiply_tiny(product);
  if (complex && product.rows() == 1) {
    const Expr terms = astype(product.a, working) * matrix_transpose(product.b);
    return write_scaled(product, sum(terms, {.axis = -1, .keepdims = true}));
  }
  const bool memory_bound = product.columns() <= few_columns_on_cpu ||
                            (product.batch() > 1 && size <= most_batched_in_blocks);
  if ((complex || !memory_bound) && suits_blas(product) && has_cblas()) {
    return run_in_blas(product, working,
                       [](const Gemm& gemm, const Product& /*part*/) { run_in_cblas(gemm); });
  }
  if (complex) return write_scaled(product, complex_by_real_product(product));
  multiply_in_blocks(product);
}

}  // namespace sennit::dense
