// What the methods share. Each finds a correction d with A d = r, for an r of a size near 1.
#pragma once

#include <vector>

#include "solve/preconditioners.hpp"

namespace sennit::solving {

/// Why a method cannot go on. Nothing if it can.
using Halt = std::optional<SolveStatus>;

/// An iteration, and the method's estimate of the relative residual there.
struct Milestone {
  i64 iteration;
  double estimate;
};

/// Counts a solve's iterations, and tells its callback.
struct Progress {
  /// May be empty.
  const std::function<bool(i64, double)>& callback;
  i64 limit;
  /// The norm of r at which a method should stop, and the factor that makes such a norm relative.
  double target = 0;
  double unit = 1;
  i64 iterations = 0;
  bool stopped = false;
  /// Each estimate that was a tenth lower than the milestone before it.
  std::vector<Milestone> milestones{};

  i64 left() const { return stopped ? 0 : limit - iterations; }
  SolveStatus when_spent() const {
    return stopped ? SolveStatus::stopped : SolveStatus::iteration_limit;
  }

  void step(double norm) {
    ++iterations;
    const double estimate = norm * unit;
    if (estimate < (milestones.empty() ? HUGE_VAL : 0.9 * milestones.back().estimate))
      milestones.push_back({iterations, estimate});
    stopped = stopped || (callback && callback(iterations, estimate));
  }
};

struct System {
  const LinearFunction& multiply;
  Inverse& inverse;
  /// A method may overwrite `r`. It finds `d` zeroed.
  Array r;
  Array d;

  Array vector() const { return empty(r.shape(), r.dtype(), r.device()); }
};

class Krylov {
 public:
  virtual ~Krylov() = default;
  /// Ends at the latest when the method's own estimate meets the target.
  virtual Halt run(Progress& progress) = 0;
};

std::unique_ptr<Krylov> make_cg(const System& system);
std::unique_ptr<Krylov> make_bicgstab(const System& system);
std::unique_ptr<Krylov> make_gmres(const System& system, int restart);

/// A method's scalars on the device, a row for each iteration. A GPU runs a batch of iterations
/// before the host reads their rows. An iteration that should not have run changes nothing.
class Log {
 public:
  /// Each row starts with the square of the residual's norm.
  static constexpr i64 squared_residual = 0;

  Log(const Array& like, i64 fields);

  const Array& row(i64 index) const { return rows_.at(index); }
  Array field(i64 index, i64 which) const { return row(index)[which]; }
  /// Whether the residual in a row is still above the target.
  Expr is_unfinished(const Expr& row) const { return real(row[squared_residual]) > threshold_; }

  /// `iterate(j)` goes from row j to the next. `judge` says why it could not, given row j.
  Halt run(Progress& progress, FunctionRef<void(i64)> iterate,
           FunctionRef<Halt(const Complex*)> judge);

 private:
  Array table_;
  Array threshold_;
  Array on_host_;
  std::vector<Array> rows_;
};

inline bool is_finite(Complex z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

}  // namespace sennit::solving
