// BiCGStab, preconditioned on the right. The shadow vector is the first residual.
#include "solve/methods/recurrence.hpp"

namespace sennit::solving {
namespace {

class BiCgStab final : public Recurrence {
 public:
  explicit BiCgStab(const System& system)
      : Recurrence(system.space, system.is_costly), system_(system) {
    const Array& r = system.r;
    const Array& d = system.d;
    const Expr alpha = if_running(rho_ / shadow_v_);
    const Expr omega = if_running(tr_ / tt_);
    const Expr next_r = r - omega * t_;

    start_ = Step(space_, {{shadow_, r}, {p_, 0}, {v_, 0}},
                  {{rr_, squared_norm(r)}, {rho_, squared_norm(r)}});
    update_direction_ = preconditioned(p_, mp_, r + beta_ * (p_ - last_omega_ * v_));
    half_step_ = preconditioned(r, mr_, r - alpha * v_);
    find_omega_ = Step(space_, {}, {{tr_, inner(t_, r)}, {tt_, squared_norm(t_)}});
    update_solution_ = Step(space_, {{d, moved(moved(d, alpha, mp_), omega, mr_)}, {r, next_r}},
                            {{rr_, squared_norm(next_r)}, {next_rho_, inner(shadow_, next_r)}});
    // With omega 0 there is no next direction, and a rho of 0 then shows that as a breakdown.
    plan_ending(sqrt(rr_),
                {{!(isfinite(rho_) & isfinite(shadow_v_)), SolveStatus::not_finite},
                 {(rho_ == 0) | (shadow_v_ == 0), SolveStatus::breakdown}},
                {{beta_, if_running(next_rho_ / (shadow_v_ * omega))},
                 {last_omega_, omega},
                 {rho_, where(omega != 0, next_rho_, 0)}});
  }

 private:
  /// A step that assigns `value` to `vector`. If the preconditioner is element-wise, the same pass
  /// writes the preconditioned value to `product`.
  Step preconditioned(const Array& vector, const Array& product, const Expr& value) const {
    if (!system_.m.is_elementwise()) return Step(space_, {{vector, value}});
    return Step(space_, {{vector, value}, {product, system_.m.result(value)}});
  }

  void start() override {
    copy(0, beta_);
    start_();
  }

  void iterate() override {
    Preconditioner& m = system_.m;
    update_direction_();
    if (!m.is_elementwise()) m.apply(p_, mp_);
    system_.a.apply_and_dot(mp_, v_, shadow_, shadow_v_);
    half_step_();
    if (!m.is_elementwise()) m.apply(system_.r, mr_);
    system_.a.apply(mr_, t_);
    find_omega_();
    update_solution_();
  }

  const System& system_;
  // mp is M p, mr is M r, v is A mp, and t is A mr.
  const Array shadow_ = space_.vector();
  const Array p_ = space_.vector();
  const Array mp_ = space_.vector();
  const Array mr_ = space_.vector();
  const Array v_ = space_.vector();
  const Array t_ = space_.vector();
  // A scalar that is named after two vectors is their inner product.
  const Array rr_ = space_.real_scalar();
  const Array tt_ = space_.real_scalar();
  const Array tr_ = space_.scalar();
  const Array shadow_v_ = space_.scalar();
  const Array rho_ = space_.scalar();
  const Array next_rho_ = space_.scalar();
  const Array beta_ = space_.scalar();
  const Array last_omega_ = space_.scalar();
  Step start_;
  Step update_direction_;
  Step half_step_;
  Step find_omega_;
  Step update_solution_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_bicgstab(const System& system) {
  return std::make_unique<BiCgStab>(system);
}

}  // namespace sennit::solving
