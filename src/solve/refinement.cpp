#include "solve/refinement.hpp"

namespace sennit::solving {
namespace {

constexpr int most_misses = 4;

/// A point part-way through a run where the method's estimate was least. Keeping each such iterate
/// would slow every solve, so one that fails repeats the run as far as that point instead.
struct Dip {
  Array start;
  i64 iterations;
  double estimate;
};

class Refinement {
 public:
  Refinement(Work& work, const SolveOptions& options) : work_(work), options_(options) {}

  Solution run(const std::optional<Array>& x0) {
    copy(0, work_.x);
    b_size_ = size_ = work_.measure(nullptr);
    if (size_.norm == 0) return {.x = {}, .status = SolveStatus::converged};
    if (x0) size_ = work_.measure(&(work_.x = copy(*x0, work_.x)));
    const double rtol = options_.rtol.value_or(is_single() ? 1e-5 : 1e-8);
    const double tolerance = std::max(rtol, options_.atol / b_size_.value());

    Progress progress{options_.callback, options_.maxiter.value_or(10 * work_.x.size())};
    double least = residual();
    std::optional<Dip> dip;
    // The runs since the least residual. One that ends higher may still lead somewhere lower.
    int misses = 0;
    Halt halt = std::isfinite(size_.norm) ? Halt() : SolveStatus::not_finite;
    while (!halt && least > tolerance && progress.left() > 0) {
      const i64 first = progress.iterations;
      halt = run_method(progress, tolerance);
      if (progress.least_at > first && !(residual() <= std::max(2 * progress.least, tolerance)) &&
          progress.least_at < progress.iterations)
        dip = {copy(work_.previous), progress.least_at - first, progress.least};
      misses = residual() < least ? 0 : misses + 1;
      if (misses == 0) least = residual();
      if (misses == 1) std::swap(work_.best, work_.previous);
      if (!std::isfinite(size_.norm)) halt = SolveStatus::not_finite;
      if (misses == most_misses) halt = halt.value_or(SolveStatus::stagnated);
      // A fresh start often gets past a breakdown.
      if (misses < most_misses && halt == SolveStatus::breakdown) halt.reset();
    }
    SolveStatus status = halt.value_or(progress.when_spent());
    if (least > tolerance && status == progress.when_spent() &&
        last_has_least_error(progress, least)) {
      least = residual();
    } else {
      if (misses > 0) std::swap(work_.x, work_.best);
      if (least > tolerance && dip && dip->estimate < least / 2 && !progress.stopped)
        least = revisit(*dip, least);
    }
    if (least <= tolerance) status = SolveStatus::converged;
    return {.x = {}, .status = status, .iterations = progress.iterations, .residual = least};
  }

 private:
  bool is_single() const { return part_of(work_.x.dtype()) == DType::float32; }
  double relative(const Size& size) const {
    return size.scale / b_size_.scale * size.norm / b_size_.norm;
  }
  double residual() const { return relative(size_); }

  /// Runs the method from the residual that was last measured, corrects x, and measures again.
  Halt run_method(Progress& progress, double tolerance) {
    progress.unit = relative({size_.scale, 1});
    // Below this, a method's estimate no longer says anything about the true residual.
    const double precision = is_single() ? 0x1p-26 : 0x1p-55;
    progress.target =
        std::clamp(tolerance / progress.unit, size_.norm * precision, size_.norm * 0.9);
    const Halt halt = work_.method->run(progress);
    work_.correct();
    size_ = work_.measure(&work_.x);
    return halt;
  }

  /// On a positive definite matrix, CG's error falls at every step even while its residual rises.
  /// But then it ends within n steps, and in practice the residual rises less than this.
  bool last_has_least_error(const Progress& progress, double least) const {
    const auto unknowns = static_cast<double>(work_.x.size());
    return options_.method == Method::cg && progress.iterations < work_.x.size() &&
           residual() <= 10 * std::sqrt(unknowns) * std::min(least, progress.least);
  }

  /// Makes the dip's iterate x if its residual is under `least`. Returns the residual of x.
  double revisit(const Dip& dip, double least) {
    std::swap(work_.x, work_.best);
    size_ = work_.measure(&(work_.x = copy(dip.start, work_.x)));
    // The matrix may have been optimised meanwhile, which changes the rounding, so there is slack.
    const std::function<bool(i64, double)> no_callback;
    Progress again{no_callback, dip.iterations + dip.iterations / 4};
    run_method(again, 1.25 * dip.estimate);
    if (residual() < least) return residual();
    std::swap(work_.x, work_.best);
    return least;
  }

  Work& work_;
  const SolveOptions& options_;
  Size b_size_{};
  /// Of the residual that was last measured.
  Size size_{};
};

}  // namespace

Solution refine(Work& work, const SolveOptions& options, const std::optional<Array>& x0) {
  return Refinement(work, options).run(x0);
}

}  // namespace sennit::solving
