#include "solve/preconditioners.hpp"

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "sparse/construct.hpp"

namespace sennit::solving {
namespace {

constexpr i64 largest_block = 32;

/// Gauss-Jordan elimination with partial pivoting, in place. Returns false for a singular block.
bool invert(Complex* block, i64 size, i64 pitch) {
  const auto at = [&](i64 row, i64 column) -> Complex& { return block[row * pitch + column]; };
  std::array<i64, largest_block> pivots{};
  for (i64 k = 0; k < size; ++k) {
    pivots[k] = k;
    for (i64 row = k + 1; row < size; ++row) {
      if (std::abs(at(row, k)) > std::abs(at(pivots[k], k))) pivots[k] = row;
    }
    std::swap_ranges(&at(k, 0), &at(k, size), &at(pivots[k], 0));
    if (at(k, k) == 0.0) return false;
    const Complex scale = 1.0 / std::exchange(at(k, k), 1);
    for (i64 column = 0; column < size; ++column) at(k, column) *= scale;
    for (i64 row = 0; row < size; ++row) {
      if (row == k) continue;
      const Complex factor = std::exchange(at(row, k), 0);
      for (i64 column = 0; column < size; ++column) at(row, column) -= factor * at(k, column);
    }
  }
  for (i64 k = size - 1; k >= 0; --k) {
    for (i64 row = 0; row < size; ++row) std::swap(at(row, k), at(row, pivots[k]));
  }
  return true;
}

SparseMatrix inverse_blocks(const SparseMatrix& a, i64 size) {
  const i64 n = a.shape(0);
  const Array blocks =
      copy(diagonal_blocks(a, size), empty({n, size}, DType::complex128, Device()));
  cpu::parallel_ranges(ceil_div(n, size), blocks.nbytes() * size, [&](Range range) {
    for (i64 first = range.begin * size; first < range.end * size; first += size) {
      if (invert(blocks.data<Complex>() + first * size, std::min(size, n - first), size)) continue;
      fail(
          "solve: the diagonal block at row {} is singular; use another block size, or the "
          "preconditioner none",
          first);
    }
  });
  // The last block's missing columns hold zeros, and repeat the last column's index.
  const Array columns =
      minimum(floor_divide(arange(0, n, 1, {}, Device()).reshape({n, 1}), size) * size +
                  arange(0, size, 1, {}, Device()),
              n - 1);
  const Csr arrays{(is_complex(a.dtype()) ? blocks : real(blocks)).reshape({-1}),
                   columns.reshape({-1}), arange(0, n * size + 1, size, {}, Device())};
  return csr(arrays, {n, n}, {sparse::working_type(a.dtype()), a.device(), true}).optimize();
}

Array inverse_diagonal(const SparseMatrix& a) {
  const Array diagonal = diagonal_blocks(a, 1).reshape({-1});
  if (any(diagonal == 0).item<bool>()) {
    fail(
        "solve: the diagonal is zero in row {}, and this preconditioner divides by it; use "
        "block_jacobi or none, or reorder the rows",
        argmax(diagonal == 0).item<i64>());
  }
  return 1 / diagonal;
}

}  // namespace

// An entry lies in a diagonal block if it is stored among the rows of its column's block. The
// product then adds up those entries, duplicates included, each into its place.
Array diagonal_blocks(const SparseMatrix& a, i64 size) {
  if (size == 1) return astype(a.diagonal().reshape({-1, 1}), sparse::working_type(a.dtype()));
  const sparse::Plain matrix = sparse::plain_form(a);
  const sparse::CsrArrays arrays = matrix.arrays();
  const Expr first_row = floor_divide(arrays.indices, size) * size;
  const auto start_of = [&](const Expr& row) {
    return expr::gathered(arrays.indptr[0],
                          astype(row, DType::int64) * itemsize(arrays.indptr.dtype()));
  };
  const Expr entry = expr::positions({a.nnz()}, {1});
  const Expr inside =
      (start_of(first_row) <= entry) &
      (entry < start_of(minimum(astype(first_row, DType::int64) + size, a.shape(0))));
  const Array places = empty({a.shape(1), size}, sparse::working_type(a.dtype()), a.device());
  copy(expr::positions(places.shape(), {1, 0}) % size == expr::positions(places.shape(), {0, 1}),
       places);
  return matmul(sparse::make_matrix({matrix.pattern, where(inside, arrays.data, 0)}), places);
}

Factors factorize(const SparseMatrix& a, const SolveOptions& options) {
  const auto* kind = std::get_if<Preconditioner>(&options.preconditioner);
  if (kind == nullptr || *kind == Preconditioner::none || a.shape(0) == 0) return {};
  if (*kind == Preconditioner::block_jacobi) {
    if (options.block_size < 1 || options.block_size > largest_block)
      fail("solve: block_size must be from 1 to {}, not {}", largest_block, options.block_size);
    return {std::nullopt, inverse_blocks(a, options.block_size)};
  }
  Factors factors{inverse_diagonal(a), std::nullopt};
  if (*kind == Preconditioner::chebyshev) {
    if (options.degree < 1 || options.degree > 1000)
      fail("solve: degree must be from 1 to 1000, not {}", options.degree);
    // Gershgorin's bound, for the scaling by rows and the symmetric one. Both have the same
    // eigenvalues.
    const auto [pattern, values] = sparse::plain_form(a);
    const SparseMatrix sizes = sparse::make_matrix({pattern, abs(values)});
    const Array roots = sqrt(abs(*factors.scales));
    const Expr by_rows =
        max(matmul(sizes, ones({a.shape(1)}, roots.dtype(), a.device())) * square(roots));
    factors.spectral_bound = minimum(by_rows, max(matmul(sizes, roots) * roots)).item<double>();
  }
  return factors;
}

Inverse::Inverse(Factors factors, const SolveOptions& options, const LinearFunction& multiply,
                 const Array& like)
    : factors_(std::move(factors)), multiply_(multiply) {
  if (const auto* function = std::get_if<LinearFunction>(&options.preconditioner)) {
    apply_ = std::cref(*function);
  } else if (factors_.inverse_blocks) {
    apply_ = [this](const Array& r, const Array& z) { matmul(*factors_.inverse_blocks, r, z); };
  } else if (factors_.spectral_bound > 0) {
    product_ = empty(like.shape(), like.dtype(), like.device());
    direction_ = empty(like.shape(), like.dtype(), like.device());
    terms_.resize(options.degree + 1);
    apply_ = [this](const Array& r, const Array& z) { apply_polynomial(r, z); };
  }
}

void Inverse::apply(const Array& r, const Array& z) {
  if (apply_) return apply_(r, z);
  scale_(std::array{r}, {z}, [&](const Expr& v) { return Results{scaled(v)}; });
}

// Chebyshev iteration from zero, on the scaled matrix's eigenvalues from a thirtieth of the bound
// up. The polynomial is positive below that range too, so CG can use it.
void Inverse::apply_polynomial(const Array& r, const Array& z) {
  const double centre = factors_.spectral_bound * 31 / 60;
  const double radius = factors_.spectral_bound * 29 / 60;
  terms_[0](std::array{r}, {z, direction_},
            [&](const Expr& v) { return Results(2, scaled(v) / centre); });
  double rho = radius / centre;
  for (Fused& term : std::span(terms_).subspan(1)) {
    const double previous = std::exchange(rho, 1 / (2 * centre / radius - rho));
    multiply_(z, product_);
    term(std::array{r, z}, {z, direction_}, [&](const Expr& v, const Expr& so_far) {
      const Expr step = rho * previous * direction_ + 2 * rho / radius * scaled(v - product_);
      return Results{so_far + step, step};
    });
  }
}

}  // namespace sennit::solving
