// MINRES, after Paige and Saunders. Their recurrence estimates the residual in the preconditioner's
// norm, so the residual vector is updated too, to give its 2-norm.
#include "solve/methods/recurrence.hpp"

namespace sennit::solving {
namespace {

class Minres final : public Recurrence {
 public:
  explicit Minres(const System& system)
      : Recurrence(system.space, system.is_costly), system_(system) {
    const Array& r = system.r;
    const Array& d = system.d;
    const Expr z = system.m.result(v_);
    const Expr alpha = real(uq_);
    const Expr next_beta = sqrt(maximum(vz_, 0));

    start_ = Step(space_, {{v_, r}, {last_v_, 0}, {w_, 0}, {last_w_, 0}}, {{rr_, squared_norm(r)}});
    find_vz_ = Step(space_, {}, {{vz_, real_inner(v_, z)}});
    normalize_ = Step(space_, {{u_, ratio(z, next_beta)}});
    reset_ = Step(space_, {{beta_, next_beta},
                           {phi_bar_, next_beta},
                           {last_beta_, 0},
                           {c_, -1},
                           {s_, 0},
                           {delta_bar_, 0},
                           {epsilon_, 0}});

    // The Lanczos recurrence gives the next vector.
    const Expr next_v = q_ - ratio(alpha, beta_) * v_ - ratio(beta_, last_beta_) * last_v_;
    lanczos_step_ = Step(space_, {{v_, next_v}, {last_v_, v_}});

    // A rotation adds a column to the QR factors of the tridiagonal matrix.
    const Expr gamma_bar = s_ * delta_bar_ - c_ * alpha;
    const Expr gamma = hypot(gamma_bar, next_beta);
    const Expr c = ratio(gamma_bar, gamma);
    const Expr s = ratio(next_beta, gamma);
    rotate_ = Step(space_, {{delta_, c_ * delta_bar_ + s_ * alpha},
                            {next_epsilon_, s_ * next_beta},
                            {delta_bar_, -c_ * next_beta},
                            {inverse_gamma_, ratio(1, gamma)},
                            {phi_, where(vz_ >= 0, if_running(c * phi_bar_), 0)},
                            {phi_bar_, s * phi_bar_},
                            {c_, c},
                            {s_, s}});

    const Expr next_w = (u_ - epsilon_ * last_w_ - delta_ * w_) * inverse_gamma_;
    const Expr next_r = s_ * s_ * r - phi_ * inverse_gamma_ * v_;
    update_solution_ = Step(space_,
                            {{w_, next_w},
                             {last_w_, w_},
                             {d, moved(d, phi_, next_w)},
                             {r, next_r},
                             {u_, ratio(z, next_beta)}},
                            {{rr_, squared_norm(next_r)}});
    plan_ending(sqrt(rr_),
                {{!isfinite(vz_ + alpha), SolveStatus::not_finite},
                 {(vz_ < 0) | (beta_ == 0), SolveStatus::not_positive_definite},
                 {inverse_gamma_ == 0, SolveStatus::breakdown}},
                {{last_beta_, beta_}, {beta_, next_beta}, {epsilon_, next_epsilon_}});
  }

 private:
  void start() override {
    start_();
    system_.m.prepare(v_);
    find_vz_();
    normalize_();
    reset_();
  }

  void iterate() override {
    system_.a.apply_and_dot(u_, q_, u_, uq_);
    lanczos_step_();
    system_.m.prepare(v_);
    find_vz_();
    rotate_();
    update_solution_();
  }

  const System& system_;
  /// v and last_v are the last two Lanczos vectors. They are not normalised: in M's norm their
  /// lengths are beta and last_beta. u is M v / beta, and q is A u.
  const Array v_ = space_.vector();
  const Array last_v_ = space_.vector();
  const Array u_ = space_.vector();
  const Array q_ = space_.vector();
  /// The last two search directions.
  const Array w_ = space_.vector();
  const Array last_w_ = space_.vector();
  const Array uq_ = space_.scalar();
  const Array vz_ = space_.real_scalar();
  const Array rr_ = space_.real_scalar();
  const Array beta_ = space_.real_scalar();
  const Array last_beta_ = space_.real_scalar();
  const Array c_ = space_.real_scalar();
  const Array s_ = space_.real_scalar();
  const Array delta_ = space_.real_scalar();
  const Array delta_bar_ = space_.real_scalar();
  const Array epsilon_ = space_.real_scalar();
  const Array next_epsilon_ = space_.real_scalar();
  const Array inverse_gamma_ = space_.real_scalar();
  const Array phi_ = space_.real_scalar();
  const Array phi_bar_ = space_.real_scalar();
  Step start_;
  Step find_vz_;
  Step normalize_;
  Step reset_;
  Step lanczos_step_;
  Step rotate_;
  Step update_solution_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_minres(const System& system) {
  return std::make_unique<Minres>(system);
}

}  // namespace sennit::solving
