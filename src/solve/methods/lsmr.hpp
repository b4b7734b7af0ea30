// LSMR, after Fong and Saunders, on the matrix [A; damp I] D for a diagonal scaling D.
#pragma once

#include "solve/methods/recurrence.hpp"

namespace sennit::solving {

struct LeastSquaresSystem {
  Space range;
  Space domain;
  Operator& a;
  Operator& adjoint;
  /// D, as a column or a number.
  Expr scales;
  double damp;
  /// A lower estimate of the scaled matrix's 2-norm.
  double norm;
  /// Each column of `b` has a size near 1. The method improves `x` in place.
  Array b;
  Array x;
};

/// Its estimate is the lesser of two measures of the residual r, with the damping's rows included:
/// |r| / |b|, and |A* r| / (|A| |r|).
class Lsmr final : public Recurrence {
 public:
  explicit Lsmr(const LeastSquaresSystem& system);

  struct Measures {
    std::vector<double> estimates;
    /// |b - A x| / |b| alone.
    std::vector<double> residuals;
  };

  /// Recomputes the measures from `x`. It must come before each run.
  Measures measure();

 private:
  void start() override { reset_(); }
  void iterate() override;
  void plan_rotations(const Array& last_alpha, const Array& alpha_over_beta);
  Expr judged(const Expr& residual, const Expr& gradient) const;

  const LeastSquaresSystem& system_;
  /// The left Golub-Kahan vector, in two parts, and the right one. Their lengths are beta and
  /// alpha.
  const Array u_ = system_.range.vector();
  const Array damped_u_ = system_.damp > 0 ? space_.vector() : Array();
  const Array v_ = space_.vector();
  /// D v / alpha, and the products A s and A* u.
  const Array s_ = space_.vector();
  const Array as_ = system_.range.vector();
  const Array au_ = space_.vector();
  /// The two directions of search.
  const Array h_ = space_.vector();
  const Array h_bar_ = space_.vector();

  const Array bb_ = space_.real_scalar();
  const Array uu_ = space_.real_scalar();
  const Array damped_uu_ = space_.real_scalar();
  const Array vv_ = space_.real_scalar();
  const Array estimate_ = space_.real_scalar();
  Step residual_;
  Step gradient_;
  Step judge_;
  Step reset_;
  Step extend_left_;
  Step extend_right_;
  std::array<Step, 3> rotations_;
  Step descend_;
};

}  // namespace sennit::solving
