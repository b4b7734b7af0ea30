// LSMR, after Fong and Saunders, on the matrix [A; damp I] D for a diagonal scaling D.
#pragma once

#include "solve/methods/recurrence.hpp"

namespace sennit::solving {

struct LeastSquaresSystem {
  Space range;
  Space domain;
  Operator& a;
  Operator& adjoint;
  /// The diagonal of D, as a column or a single number.
  Expr scales;
  double damp;
  /// A lower estimate of the scaled matrix's 2-norm.
  double norm;
  /// Each column of `b` is scaled so that its largest element is near 1. The method improves `x` in
  /// place.
  Array b;
  Array x;
};

/// LSMR's error estimate is the lesser of |r| / |b| and |A* r| / (|A| |r|), where the residual r
/// includes the damping's rows.
class Lsmr final : public Recurrence {
 public:
  explicit Lsmr(const LeastSquaresSystem& system);

  struct Measures {
    std::vector<double> estimates;
    /// Each column's |b - A x| / |b|, without the damping.
    std::vector<double> residuals;
  };

  /// Recomputes the measures from `x`. It must come before each run.
  Measures measure();

 private:
  void start() override { reset_(); }
  void iterate() override;
  void plan_rotations(const Array& last_alpha, const Array& alpha_over_beta);
  Expr error_estimate(const Expr& residual, const Expr& gradient) const;

  const LeastSquaresSystem& system_;
  /// The left Golub-Kahan vector u, split into the rows of A and those of the damping, and the
  /// right one v. They are not normalised: their lengths are beta and alpha.
  const Array u_ = system_.range.vector();
  const Array damped_u_ = system_.damp > 0 ? space_.vector() : Array();
  const Array v_ = space_.vector();
  /// s is D v / alpha, `as_` is A s, and `au_` is A* u.
  const Array s_ = space_.vector();
  const Array as_ = system_.range.vector();
  const Array au_ = space_.vector();
  /// The paper's two search directions.
  const Array h_ = space_.vector();
  const Array h_bar_ = space_.vector();

  const Array bb_ = space_.real_scalar();
  const Array uu_ = space_.real_scalar();
  const Array damped_uu_ = space_.real_scalar();
  const Array vv_ = space_.real_scalar();
  const Array estimate_ = space_.real_scalar();
  Step residual_;
  Step gradient_;
  Step find_estimate_;
  Step reset_;
  Step extend_left_;
  Step extend_right_;
  std::array<Step, 3> rotations_;
  Step update_solution_;
};

}  // namespace sennit::solving
