#include "solve/refinement.hpp"

#include <algorithm>
#include <span>

namespace sennit::solving {
namespace {

constexpr int most_misses = 4;

class Refinement {
 public:
  Refinement(Work& work, const SolveOptions& options, const std::optional<Array>& x0)
      : work_(work), options_(options), x0_(x0) {}

  Solution run() {
    b_size_ = work_.measure(nullptr);
    if (b_size_.norm == 0) {
      copy(0, work_.x);
      return {.x = {}, .status = SolveStatus::converged};
    }
    const double rtol = options_.rtol.value_or(is_single() ? 1e-5 : 1e-8);
    const double tolerance = std::max(rtol, options_.atol / b_size_.value());
    Progress progress{options_.callback, options_.maxiter.value_or(10 * work_.x.size())};
    SolveStatus status = iterate(progress, tolerance);
    if (!(least_ <= tolerance)) {
      if (status == progress.when_spent() && last_has_least_error(progress)) {
        least_ = residual();
      } else {
        if (misses_ > 0) std::swap(work_.x, work_.best);
        if (!progress.stopped) recover(progress.milestones);
      }
    }
    if (least_ <= tolerance) status = SolveStatus::converged;
    return {.x = {}, .status = status, .iterations = progress.iterations, .residual = least_};
  }

 private:
  bool is_single() const { return part_of(work_.x.dtype()) == DType::float32; }
  double relative(const Size& size) const {
    return size.scale / b_size_.scale * size.norm / b_size_.norm;
  }
  double residual() const { return relative(size_); }

  /// Runs the method from the first guess, and again from each true residual that is too large.
  /// Expects `b` to have been measured last. Returns why it ended, if short of the tolerance.
  SolveStatus iterate(Progress& progress, double tolerance) {
    size_ = x0_ ? work_.measure(&(work_.x = copy(*x0_, work_.x))) : b_size_;
    if (!x0_) copy(0, work_.x);
    least_ = residual();
    misses_ = 0;
    Halt halt = std::isfinite(size_.norm) ? Halt() : SolveStatus::not_finite;
    while (!halt && least_ > tolerance && progress.left() > 0) {
      halt = run_method(progress, tolerance);
      misses_ = residual() < least_ ? 0 : misses_ + 1;
      if (misses_ == 0) least_ = residual();
      if (misses_ == 1) std::swap(work_.best, work_.previous);
      if (!std::isfinite(size_.norm)) halt = SolveStatus::not_finite;
      if (misses_ == most_misses) halt = halt.value_or(SolveStatus::stagnated);
      // A fresh start often gets past a breakdown.
      if (misses_ < most_misses && halt == SolveStatus::breakdown) halt.reset();
    }
    return halt.value_or(progress.when_spent());
  }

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
  bool last_has_least_error(const Progress& progress) const {
    const auto unknowns = static_cast<double>(work_.x.size());
    const auto& passed = progress.milestones;
    const double lowest = passed.empty() ? least_ : std::min(least_, passed.back().estimate);
    return options_.method == Method::cg && progress.iterations < work_.x.size() &&
           residual() <= 10 * std::sqrt(unknowns) * lowest;
  }

  /// A failed solve may have passed a better iterate than x. Keeping each would slow every solve,
  /// so this one is repeated as far as a milestone. Estimates are true up to some point and too
  /// hopeful after it, and bisection finds that point.
  void recover(std::span<const Milestone> left) {
    const auto drop_all_over = [&](double limit) {
      while (!left.empty() && !(left.front().estimate < limit)) left = left.subspan(1);
    };
    drop_all_over(least_ / 4);
    // Most often either none is true or all are.
    for (int tries = 0; !left.empty(); ++tries) {
      const std::size_t next = tries == 0 ? 0 : tries == 1 ? left.size() - 1 : left.size() / 2;
      left = reaches(left[next]) ? left.subspan(next + 1) : left.first(next);
      drop_all_over(least_ / 2);
    }
  }

  /// Whether repeating the solve as far as the milestone bears it out. The better x is kept.
  bool reaches(const Milestone& milestone) {
    const Array kept = copy(work_.x);
    const double kept_residual = least_;
    // The matrix may have been optimised meanwhile, which changes the rounding, so there is slack.
    const std::function<bool(i64, double)> no_callback;
    Progress again{no_callback, milestone.iteration + milestone.iteration / 4};
    work_.measure(nullptr);
    iterate(again, 1.25 * milestone.estimate);
    if (misses_ > 0) std::swap(work_.x, work_.best);
    if (!(least_ < kept_residual)) {
      copy(kept, work_.x);
      least_ = kept_residual;
    }
    return least_ <= 2 * milestone.estimate;
  }

  Work& work_;
  const SolveOptions& options_;
  const std::optional<Array>& x0_;
  Size b_size_{};
  /// Of the residual that was last measured.
  Size size_{};
  /// The least relative residual that has been measured.
  double least_ = 0;
  /// The runs since that residual. One that ends higher may still lead somewhere lower.
  int misses_ = 0;
};

}  // namespace

Solution refine(Work& work, const SolveOptions& options, const std::optional<Array>& x0) {
  return Refinement(work, options, x0).run();
}

}  // namespace sennit::solving
