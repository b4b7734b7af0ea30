// BiCGStab, preconditioned on the right, with t0 the first residual. With Jacobi, an iteration is
// two products and five passes over 23 vectors:
//
//   v = A Mp;  alpha = rho / t0.v
//   r -= alpha v;  t = A Mr;  omega = t.r / t.t
//   d += alpha Mp + omega Mr;  r -= omega t;  rho' = t0.r
//   p = r + (rho' / rho) (alpha / omega) (p - omega v)
#include "solve/krylov.hpp"

namespace sennit::solving {
namespace {

class BiCgStab final : public Krylov {
 public:
  explicit BiCgStab(const System& system) : system_(system), log_(system.r, field_count) {}

  Halt run(Progress& progress) override {
    const Array& r = system_.r;
    start_({shadow_, p_, log_.field(0, rr), log_.field(0, rho)}, [&] {
      const Expr size = squared_norm(r);
      return Results{r, r, size, size};
    });
    system_.inverse.apply(p_, mp_);
    return log_.run(
        progress, [&](i64 j) { iterate(j); }, &judge);
  }

 private:
  enum Field : i64 { rr = Log::squared_residual, rho, tv, tr, tt, field_count };

  static Halt judge(const Complex* row) {
    if (!is_finite(row[rho]) || !is_finite(row[tv])) return SolveStatus::not_finite;
    if (row[rho] == 0.0 || row[tv] == 0.0) return SolveStatus::breakdown;
    return std::nullopt;
  }

  Expr is_active(const Expr& row) const {
    return log_.is_unfinished(row) & (row[rho] != 0) & (row[tv] != 0) & isfinite(row[rho]) &
           isfinite(row[tv]);
  }

  static Expr alpha(const Expr& row) { return row[rho] / row[tv]; }
  static Expr omega(const Expr& row) {
    return where(real(row[tt]) > 0, row[tr] / real(row[tt]), 0);
  }

  /// Sets `vector` by a formula, and `preconditioned` from it, in one pass if that can be done.
  template <std::size_t count, class Formula>
  void set(Fused& step, const std::array<Array, count>& rows, const Array& vector,
           const Array& preconditioned, const Formula& formula) {
    Inverse& inverse = system_.inverse;
    if (!inverse.is_elementwise()) {
      step(rows, {vector}, [&](const auto&... each) { return Results{formula(each...)}; });
      return inverse.apply(vector, preconditioned);
    }
    step(rows, {vector, preconditioned}, [&](const auto&... each) {
      const Expr value = formula(each...);
      return Results{value, inverse.scaled(value)};
    });
  }

  void iterate(i64 j) {
    const Array& r = system_.r;
    const Array& d = system_.d;
    const std::array this_row{log_.row(j)};
    system_.multiply(mp_, v_);
    project_({log_.field(j, tv)}, [&] { return Results{vecdot(shadow_, v_)}; });
    set(halfway_, this_row, r, mr_,
        [&](const Expr& now) { return where(is_active(now), r - alpha(now) * v_, r); });

    system_.multiply(mr_, t_);
    stabilize_({log_.field(j, tr), log_.field(j, tt)}, [&] {
      return Results{vecdot(t_, r), squared_norm(t_)};
    });
    finish_(this_row, {d, r, log_.field(j + 1, rr), log_.field(j + 1, rho)}, [&](const Expr& now) {
      const Expr active = is_active(now);
      const Expr next = where(active, r - omega(now) * t_, r);
      return Results{where(active, d + alpha(now) * mp_ + omega(now) * mr_, d), next,
                     squared_norm(next), vecdot(shadow_, next)};
    });

    // With omega 0 there is no next direction. A zero one shows up as a breakdown.
    set(turn_, std::array{log_.row(j), log_.row(j + 1)}, p_, mp_,
        [&](const Expr& now, const Expr& next) {
          const Expr w = omega(now);
          const Expr beta = next[rho] / (now[tv] * w);
          return where(is_active(now), where(w != 0, r + beta * (p_ - w * v_), 0), p_);
        });
  }

  const System& system_;
  Array shadow_ = system_.vector();
  Array p_ = system_.vector();
  Array mp_ = system_.vector();
  Array mr_ = system_.vector();
  Array v_ = system_.vector();
  Array t_ = system_.vector();
  Log log_;
  Fused start_;
  Fused project_;
  Fused halfway_;
  Fused stabilize_;
  Fused finish_;
  Fused turn_;
};

}  // namespace

std::unique_ptr<Krylov> make_bicgstab(const System& system) {
  return std::make_unique<BiCgStab>(system);
}

}  // namespace sennit::solving
