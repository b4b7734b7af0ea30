#include "solve/methods/lsmr.hpp"

namespace sennit::solving {

Lsmr::Lsmr(const LeastSquaresSystem& system) : Recurrence(system.domain, false), system_(system) {
  const bool is_damped = system.damp > 0;
  const Expr beta = sqrt(uu_ + damped_uu_);
  const Expr pulled_back =
      ratio(system.scales * (is_damped ? au_ + system.damp * damped_u_ : Expr(au_)), beta);
  const auto left_step = [&](const Expr& top, const Expr& bottom) {
    if (!is_damped) return Step(space_, {{u_, top}}, {{uu_, squared_norm(top)}});
    return Step(space_, {{u_, top}, {damped_u_, bottom}},
                {{uu_, squared_norm(top)}, {damped_uu_, squared_norm(bottom)}});
  };
  Step(space_, {}, {{bb_, squared_norm(system.b)}})();
  residual_ = left_step(system.b - as_, -system.damp * system.x);
  gradient_ = Step(space_, {{v_, pulled_back}}, {{vv_, squared_norm(pulled_back)}});
  find_estimate_ = Step(space_, {{estimate_, error_estimate(beta, sqrt(vv_) * beta)}});

  const Array last_alpha = space_.real_scalar();
  const Array alpha_over_beta = space_.real_scalar();
  const Expr next_v = pulled_back - ratio(beta, last_alpha) * v_;
  extend_left_ = left_step(as_ - alpha_over_beta * u_,
                           is_damped ? system.damp * s_ - alpha_over_beta * damped_u_ : Expr(0));
  extend_right_ = Step(space_, {{v_, next_v}}, {{vv_, squared_norm(next_v)}});
  plan_rotations(last_alpha, alpha_over_beta);
}

// The names are the paper's. Two rotations factor the bidiagonal matrix and then its transposed
// factor, and a third gives the norm of the residual.
void Lsmr::plan_rotations(const Array& last_alpha, const Array& alpha_over_beta) {
  const auto scalar = [&] { return space_.real_scalar(); };
  const Expr alpha = sqrt(vv_);
  const Expr beta = sqrt(uu_ + damped_uu_);

  const Array rho = scalar(), last_rho = scalar(), theta = scalar(), alpha_bar = scalar();
  const Array beta_hat = scalar(), beta_ddot = scalar();
  const Expr next_rho = hypot(alpha_bar, beta);
  const Expr c = ratio(alpha_bar, next_rho);
  const Expr s = ratio(beta, next_rho);
  rotations_[0] = Step(space_, {{rho, next_rho},
                                {last_rho, rho},
                                {theta, s * alpha},
                                {alpha_bar, c * alpha},
                                {beta_hat, c * beta_ddot},
                                {beta_ddot, -s * beta_ddot}});

  const Array rho_bar = scalar(), theta_bar = scalar(), c_bar = scalar(), s_bar = scalar();
  const Array zeta = scalar(), last_zeta = scalar(), zeta_bar = scalar(), h_bar_factor = scalar();
  const Expr next_rho_bar = hypot(c_bar * rho, theta);
  const Expr next_c_bar = ratio(c_bar * rho, next_rho_bar);
  const Expr next_s_bar = ratio(theta, next_rho_bar);
  rotations_[1] = Step(space_, {{theta_bar, s_bar * rho},
                                {h_bar_factor, ratio(s_bar * rho, last_rho) * ratio(rho, rho_bar)},
                                {rho_bar, next_rho_bar},
                                {c_bar, next_c_bar},
                                {s_bar, next_s_bar},
                                {last_zeta, zeta},
                                {zeta, next_c_bar * zeta_bar},
                                {zeta_bar, -next_s_bar * zeta_bar}});

  const Array rho_dot = scalar(), theta_tilde = scalar(), beta_dot = scalar(), tau_tilde = scalar();
  const Expr rho_tilde = hypot(rho_dot, theta_bar);
  const Expr c_tilde = ratio(rho_dot, rho_tilde);
  const Expr s_tilde = ratio(theta_bar, rho_tilde);
  const Expr next_beta_dot = c_tilde * beta_hat - s_tilde * beta_dot;
  const Expr next_tau = ratio(last_zeta - theta_tilde * tau_tilde, rho_tilde);
  const Expr tau_dot = ratio(zeta - s_tilde * rho_bar * next_tau, c_tilde * rho_bar);
  rotations_[2] =
      Step(space_,
           {{theta_tilde, s_tilde * rho_bar},
            {rho_dot, c_tilde * rho_bar},
            {beta_dot, next_beta_dot},
            {tau_tilde, next_tau},
            {estimate_, error_estimate(hypot(next_beta_dot - tau_dot, beta_ddot), abs(zeta_bar))}});

  const Expr unit_v = ratio(system_.scales * v_, alpha);
  const Expr next_h_bar = h_ - h_bar_factor * h_bar_;
  update_solution_ =
      Step(space_, {{h_bar_, next_h_bar},
                    {system_.x, moved(system_.x, if_running(zeta / rho / rho_bar), next_h_bar)},
                    {h_, unit_v - ratio(theta, rho) * h_},
                    {s_, unit_v}});

  std::vector<Assignment> initial{{last_alpha, alpha}, {alpha_over_beta, ratio(alpha, beta)}};
  plan_ending(estimate_, {}, initial);
  initial.insert(initial.end(), {{s_, unit_v},
                                 {h_, unit_v},
                                 {h_bar_, 0},
                                 {zeta_bar, alpha * beta},
                                 {alpha_bar, alpha},
                                 {beta_ddot, beta}});
  for (const Array& each : {rho, rho_bar, c_bar, rho_dot}) initial.push_back({each, 1});
  for (const Array& each : {s_bar, zeta, beta_dot, tau_tilde, theta_tilde})
    initial.push_back({each, 0});
  reset_ = Step(space_, initial);
}

Expr Lsmr::error_estimate(const Expr& residual, const Expr& gradient) const {
  const Expr b = sqrt(bb_);
  return minimum(ratio(residual, b),
                 ratio(gradient, system_.norm * maximum(residual, space_.least_resolved() * b)));
}

Lsmr::Measures Lsmr::measure() {
  system_.a.apply(system_.x, as_);
  residual_();
  system_.adjoint.apply(u_, au_);
  gradient_();
  find_estimate_();
  return {estimate_.to_vector<double>(), Array(sqrt(ratio(uu_, bb_))).to_vector<double>()};
}

void Lsmr::iterate() {
  system_.a.apply(s_, as_);
  extend_left_();
  system_.adjoint.apply(u_, au_);
  extend_right_();
  for (Step& rotation : rotations_) rotation();
  update_solution_();
}

}  // namespace sennit::solving
