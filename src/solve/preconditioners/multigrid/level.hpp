// One level of multigrid, as the cycle uses it.
#pragma once

#include "solve/operator.hpp"
#include "solve/preconditioners/multigrid/coarsening.hpp"
#include "sparse/rowwise/scaling.hpp"

namespace sennit::solving {

/// The diagonal scalings of a level. The cycle solves `(left A right) y = left b`, and then
/// `x = right y`. The scaled matrix suits single precision, and its smoother need not divide by a
/// diagonal.
struct Scaling {
  /// `reference` is what the diagonal would be without cancellation. A diagonal entry that is no
  /// more than rounding beside it belongs to a null vector.
  Scaling(const sparse::RowSizes& sizes, const Array& reference, bool is_hermitian);

  /// A coarse level's value below this fraction of the reference is only rounding error.
  static double noise(DType type) { return part_of(type) == DType::float32 ? 2e-6 : 1e-13; }

  Array left;
  Array right;
};

struct Level {
  /// Gives a matrix of the cycle its first values, or new ones.
  static void set(std::optional<MatrixOperator>& matrix, const LocalRows& values);

  /// Sets `constant`, `slope` and `bound`. `gershgorin` holds each row's Gershgorin bound on the
  /// eigenvalues of `a`.
  void choose_smoother(const Expr& gershgorin, bool is_hermitian, const Space& space);

  void adapt(const Space& space);
  void find_residual() { a->apply(x, r, {.alpha = -1, .addend = &b}); }
  void smooth_from_zero() { a->apply(b, x, {.alpha = slope, .addend = &b, .gamma = constant}); }
  void smooth_again() {
    find_residual();
    a->apply(r, x, {.alpha = slope, .beta = 1, .addend = &r, .gamma = constant});
  }

  std::optional<MatrixOperator> a;
  /// The last level has none of these three.
  std::optional<Coarsening> coarsening;
  std::optional<MatrixOperator> prolongation;
  std::optional<MatrixOperator> restriction;
  /// The smoother is the polynomial `constant + slope * a`.
  double constant = 0;
  double slope = 0;
  /// The bound on the eigenvalues that the smoother was made for.
  double bound = 0;

  /// These count the rows and entries of all the ranks together.
  i64 rows = 0;
  i64 entries = 0;
  /// This says which part of `b` each rank computes. It is set only on the first of the levels that
  /// every rank holds whole.
  std::optional<distributed::Shares> parts;

  Array b;
  Array x;
  Array r;
};

}  // namespace sennit::solving
