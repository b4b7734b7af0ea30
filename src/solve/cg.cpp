// Conjugate gradients. With Jacobi, an iteration is a product and three passes over 12 vectors:
//
//   q = A p;  pq = p.q
//   r -= (rho / pq) q;  rho' = r.Mr
//   d += (rho / pq) p;  p = Mr + (rho' / rho) p
#include "solve/krylov.hpp"

namespace sennit::solving {
namespace {

class Cg final : public Krylov {
 public:
  explicit Cg(const System& system)
      : system_(system),
        fuses_(system.inverse.is_elementwise()),
        p_(system.vector()),
        q_(system.vector()),
        log_(system.r, field_count) {}

  Halt run(Progress& progress) override {
    const Array& r = system_.r;
    system_.inverse.apply(r, p_);
    start_({log_.field(0, rr), log_.field(0, rho)}, [&] {
      return Results{squared_norm(r), dot(r, p_)};
    });
    return log_.run(
        progress, [&](i64 j) { iterate(j); }, &judge);
  }

 private:
  enum Field : i64 { rr = Log::squared_residual, rho, pq, field_count };

  // Real for Hermitian matrices, which saves the imaginary parts' sums.
  static Expr dot(const Expr& a, const Expr& b) { return sum(real(conj(a) * b)); }
  static Expr get(const Expr& row, Field which) { return real(row[which]); }

  static Halt judge(const Complex* row) {
    if (!is_finite(row[rho]) || !is_finite(row[pq])) return SolveStatus::not_finite;
    if (row[rho] == 0.0) return SolveStatus::breakdown;
    if (row[rho].real() < 0 || row[pq].real() <= 0) return SolveStatus::not_positive_definite;
    return std::nullopt;
  }

  Expr is_active(const Expr& row) const {
    return log_.is_unfinished(row) & (get(row, rho) > 0) & (get(row, pq) > 0) &
           isfinite(get(row, rho) + get(row, pq));
  }

  void iterate(i64 j) {
    const Array& r = system_.r;
    const Array& d = system_.d;
    const std::array rows{log_.row(j), log_.row(j + 1)};
    system_.multiply(p_, q_);
    curvature_({log_.field(j, pq)}, [&] { return Results{dot(p_, q_)}; });

    const auto stepped = [&](const Expr& now) {
      return where(is_active(now), r - get(now, rho) / get(now, pq) * q_, r);
    };
    if (fuses_) {
      descend_(std::array{rows[0]}, {r, log_.field(j + 1, rr), log_.field(j + 1, rho)},
               [&](const Expr& now) {
                 const Expr next = stepped(now);
                 return Results{next, squared_norm(next), dot(next, system_.inverse.scaled(next))};
               });
    } else {
      descend_(std::array{rows[0]}, {r}, [&](const Expr& now) { return Results{stepped(now)}; });
      // Mr takes the place of q, which is spent.
      system_.inverse.apply(r, q_);
      measure_({log_.field(j + 1, rr), log_.field(j + 1, rho)}, [&] {
        return Results{squared_norm(r), dot(r, q_)};
      });
    }

    turn_(rows, {d, p_}, [&](const Expr& now, const Expr& next) {
      const Expr z = fuses_ ? system_.inverse.scaled(r) : Expr(q_);
      const Expr active = is_active(now);
      return Results{where(active, d + get(now, rho) / get(now, pq) * p_, d),
                     where(active, z + get(next, rho) / get(now, rho) * p_, p_)};
    });
  }

  const System& system_;
  bool fuses_;
  Array p_;
  Array q_;
  Log log_;
  Fused start_;
  Fused curvature_;
  Fused descend_;
  Fused measure_;
  Fused turn_;
};

}  // namespace

std::unique_ptr<Krylov> make_cg(const System& system) { return std::make_unique<Cg>(system); }

}  // namespace sennit::solving
