// LOBPCG: a Rayleigh-Ritz step on the eigenvectors X, their last change P, and their preconditioned
// residuals W. As in Duersch, Shao, Yang and Gu, the three are kept nearly orthonormal.
#pragma once

#include "solve/preconditioners/preconditioner.hpp"

namespace sennit::solving {

struct EigenSystem {
  /// The space has a column for each wanted pair, and a few more.
  Space space;
  Operator& a;
  /// The matrix M of a generalised problem, or null for the identity.
  Operator* mass;
  Preconditioner& preconditioner;
  Which which;
};

class Lobpcg {
 public:
  explicit Lobpcg(const EigenSystem& system);

  /// `start` and `iterate` return a status only if they fail. The guesses may be linearly
  /// dependent.
  std::optional<SolveStatus> start(const Array& guesses);
  /// Columns whose residuals are at most `tolerance` get no new direction.
  std::optional<SolveStatus> iterate(double tolerance);
  /// Recomputes A X, M X, A P, M P and the residuals. An iteration only updates them, so their
  /// rounding errors build up between calls.
  void recompute();

  /// These three list the pairs from the wanted end of the spectrum inwards.
  const std::vector<double>& values() const { return values_; }
  Array vectors() const { return block(basis_.plain, 0); }
  const std::vector<double>& residuals() const { return residuals_; }

 private:
  /// The blocks X, P and W side by side, and their products with A and M.
  struct Basis {
    Array plain;
    Array times_a;
    Array times_mass;
  };

  Basis make_basis() const;
  Array block(const Array& all, i64 first, i64 count = 1) const {
    return all.slice(1, {first * space_.columns, (first + count) * space_.columns});
  }
  Array inner_products(const Array& left, const Array& right) const;
  /// Copies contiguous vectors into the block X, P or W (index 0, 1 or 2), and computes its
  /// products.
  void set_block(i64 index, const Array& vectors);
  std::optional<SolveStatus> rayleigh_ritz();
  void measure_residuals();

  const EigenSystem& system_;
  const Space& space_;
  Basis basis_;
  Basis spare_;
  const Array r_ = space_.vector();
  const Array w_ = space_.vector();
  const Array product_ = space_.vector();
  std::vector<double> values_;
  std::vector<double> residuals_;
  std::vector<double> residual_norms_;
  /// The size of the terms that add up to each A x, which bounds how small its residual can be.
  std::vector<double> term_sizes_;
};

}  // namespace sennit::solving
