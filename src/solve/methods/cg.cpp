// Conjugate gradients. The update d += alpha p is put off until the next pass that reads p, so that
// with Jacobi an iteration is a product and two passes over 10 vectors.
#include "solve/methods/recurrence.hpp"

namespace sennit::solving {
namespace {

class Cg final : public Recurrence {
 public:
  explicit Cg(const System& system) : Recurrence(system.space, system.is_costly), system_(system) {
    const Array& r = system.r;
    const Array& d = system.d;
    const Preconditioner& m = system.m;
    const Expr curvature = real(pq_);
    const Expr alpha = where((rho_ > 0) & (curvature > 0), if_running(rho_ / curvature), 0);
    const Expr beta = if_running(rho_ / last_rho_);
    const Expr next_r = r - alpha * q_;

    start_ = Step(space_, {{p_, 0}}, {{rr_, squared_norm(r)}});
    find_rho_ = Step(space_, {}, {{rho_, real_inner(r, m.result(r))}});
    update_direction_ =
        Step(space_, {{d, moved(d, last_alpha_, p_)}, {p_, m.result(r) + beta * p_}});
    finish_ = Step(space_, {{d, moved(d, last_alpha_, p_)}});
    std::vector<Assignment> sums{{rr_, squared_norm(next_r)}};
    std::vector<Assignment> carried{{last_alpha_, alpha}, {last_rho_, rho_}};
    if (m.is_elementwise()) {
      sums.push_back({next_rho_, real_inner(next_r, m.result(next_r))});
      carried.push_back({rho_, next_rho_});
    }
    update_residual_ = Step(space_, {{r, next_r}}, sums);
    plan_ending(sqrt(rr_),
                {{!isfinite(rho_ + curvature), SolveStatus::not_finite},
                 {rho_ == 0, SolveStatus::breakdown},
                 {(rho_ < 0) | (curvature <= 0), SolveStatus::not_positive_definite}},
                carried);
  }

 private:
  void start() override {
    copy(0, last_alpha_);
    start_();
    if (system_.m.is_elementwise()) find_rho_();
  }

  void iterate() override {
    if (!system_.m.is_elementwise()) {
      system_.m.prepare(system_.r);
      find_rho_();
    }
    update_direction_();
    system_.a.apply_and_dot(p_, q_, p_, pq_);
    update_residual_();
  }

  void finish() override { finish_(); }

  const System& system_;
  // p is the search direction, q is A p, pq is (p, q), rr is (r, r), and rho is (r, M r).
  const Array p_ = space_.vector();
  const Array q_ = space_.vector();
  const Array pq_ = space_.scalar();
  const Array rr_ = space_.real_scalar();
  const Array rho_ = space_.real_scalar();
  const Array next_rho_ = space_.real_scalar();
  const Array last_rho_ = space_.real_scalar();
  const Array last_alpha_ = space_.real_scalar();
  Step start_;
  Step find_rho_;
  Step update_direction_;
  Step update_residual_;
  Step finish_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_cg(const System& system) { return std::make_unique<Cg>(system); }

}  // namespace sennit::solving
