// Approximate inverses that need only products and element-wise maths, and so suit every back end.
#pragma once

#include "solve/fused.hpp"

namespace sennit::solving {

/// What a preconditioner takes from the matrix's values.
struct Factors {
  /// For Jacobi and Chebyshev: one over the diagonal.
  std::optional<Array> scales;
  /// For block Jacobi.
  std::optional<SparseMatrix> inverse_blocks;
  /// For Chebyshev: no eigenvalue of the scaled matrix is larger.
  double spectral_bound = 0;
};

/// Refuses a matrix that the preconditioner does not exist for, and says what to do.
Factors factorize(const SparseMatrix& a, const SolveOptions& options);

/// The elements of the diagonal blocks, as rows of `size` columns. Size 1 gives the diagonal.
Array diagonal_blocks(const SparseMatrix& a, i64 size);

/// A preconditioner at work on vectors like `like`.
class Inverse {
 public:
  Inverse(Factors factors, const SolveOptions& options, const LinearFunction& multiply,
          const Array& like);

  /// Whether `scaled` can be used, which fuses with the work around it.
  bool is_elementwise() const { return !apply_; }
  Expr scaled(const Expr& r) const { return factors_.scales ? r * *factors_.scales : r; }

  /// For contiguous vectors that do not overlap.
  void apply(const Array& r, const Array& z);

 private:
  void apply_polynomial(const Array& r, const Array& z);

  Factors factors_;
  LinearFunction apply_;
  const LinearFunction& multiply_;
  Fused scale_;

  Array product_;
  Array direction_;
  std::vector<Fused> terms_;
};

}  // namespace sennit::solving
