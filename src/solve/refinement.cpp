#include "solve/refinement.hpp"

#include <algorithm>
#include <span>

namespace sennit::solving {
namespace {

constexpr int most_misses = 4;

Array column_of(const Array& vector, i64 j) { return vector[{ellipsis, j}]; }

class Refinement {
 public:
  Refinement(Work& work, const SolveOptions& options, const std::optional<Array>& x0)
      : work_(work), space_(work.space()), options_(options), x0_(x0), columns_(space_.columns) {}

  Solution run() {
    const std::vector<ScaledNorm> of_b = work_.measure(false);
    for (i64 j = 0; j < space_.columns; ++j) {
      columns_[j].of_b = of_b[j];
      columns_[j].tolerance = std::max(options_.rtol.value_or(space_.default_rtol()),
                                       options_.atol / (of_b[j].scale * of_b[j].norm));
    }
    Progress progress(space_.columns, options_.maxiter.value_or(10 * unknowns_), options_.callback,
                      space_.ranks);
    iterate(progress);
    Solution solution{.x = {},
                      .converged = true,
                      .status = SolveStatus::converged,
                      .iterations = progress.iterations()};
    for (i64 j = 0; j < space_.columns; ++j) {
      if (!columns_[j].has_converged()) salvage(j, progress);
    }
    for (const Column& column : columns_) {
      if (!(column.least <= solution.residual) && !std::isnan(solution.residual))
        solution.residual = column.least;
      if (column.has_converged() || !std::exchange(solution.converged, false)) continue;
      solution.status = column.halt.value_or(progress.when_spent());
    }
    return solution;
  }

 private:
  struct Column {
    ScaledNorm of_b;
    /// Of the residual that was last measured.
    ScaledNorm of_r;
    double tolerance = 0;
    /// The least relative residual that has been measured.
    double least = 0;
    /// The runs since that residual. One that ends higher may still lead somewhere lower.
    int misses = 0;
    Halt halt;

    double unit() const { return of_b.norm == 0 ? 0 : of_r.scale / of_b.scale / of_b.norm; }
    double residual() const { return of_b.norm == 0 ? 0 : unit() * of_r.norm; }
    bool has_converged() const { return least <= tolerance; }
    bool needs_work() const { return !halt && !has_converged(); }
  };

  /// Runs the method from the first guess, and again from each true residual that is too large.
  /// Expects `b` to have been measured last.
  void iterate(Progress& progress) {
    start();
    while (std::ranges::any_of(columns_, &Column::needs_work) && progress.left() > 0) {
      for (i64 j = 0; j < space_.columns; ++j) set_target(columns_[j], progress.columns[j]);
      work_.correct(progress);
      const std::vector<ScaledNorm> of_r = work_.measure(true);
      for (i64 j = 0; j < space_.columns; ++j) {
        if (columns_[j].needs_work()) judge(j, of_r[j], progress.columns[j].halt);
      }
    }
  }

  void start() {
    x0_ ? copy(*x0_, work_.x) : copy(0, work_.x);
    for (i64 j = 0; x0_ && j < space_.columns; ++j) {
      if (columns_[j].of_b.norm == 0) copy(0, column_of(work_.x, j));
    }
    const std::vector<ScaledNorm> of_r = x0_ ? work_.measure(true) : std::vector<ScaledNorm>();
    for (i64 j = 0; j < space_.columns; ++j) {
      Column& column = columns_[j];
      column.of_r = x0_ ? of_r[j] : column.of_b;
      column.least = column.residual();
      column.misses = 0;
      column.halt = std::isfinite(column.least) ? Halt() : SolveStatus::not_finite;
    }
  }

  void set_target(const Column& column, Progress::Column& aim) const {
    aim.halt.reset();
    aim.unit = column.unit();
    // Below this, a method's estimate no longer says anything about the true residual.
    const double lowest = column.of_r.norm * space_.epsilon() / 8;
    aim.target = column.needs_work()
                     ? std::clamp(column.tolerance / aim.unit, lowest, column.of_r.norm * 0.9)
                     : HUGE_VAL;
  }

  void judge(i64 j, const ScaledNorm& of_r, Halt halt) {
    Column& column = columns_[j];
    column.of_r = of_r;
    column.misses = column.residual() < column.least ? 0 : column.misses + 1;
    if (column.misses == 0) column.least = column.residual();
    if (column.misses == 1) {
      if (!best_) best_ = space_.vector();
      copy(column_of(work_.previous, j), column_of(*best_, j));
    }
    if (!std::isfinite(of_r.norm)) halt = SolveStatus::not_finite;
    if (column.misses == most_misses) halt = halt.value_or(SolveStatus::stagnated);
    // A fresh start often gets past a breakdown.
    if (column.misses < most_misses && halt == SolveStatus::breakdown) halt.reset();
    column.halt = halt;
  }

  void go_back_to_best(i64 j) {
    if (std::exchange(columns_[j].misses, 0) > 0) copy(column_of(*best_, j), column_of(work_.x, j));
  }

  /// Leaves in `x` the best iterate of a column that has failed.
  void salvage(i64 j, const Progress& progress) {
    Column& column = columns_[j];
    if (!column.halt && last_has_least_error(j, progress)) {
      column.least = column.residual();
      return;
    }
    go_back_to_best(j);
    if (!progress.was_stopped()) recover(j, progress.columns[j].milestones);
  }

  /// On a positive definite matrix, CG's error falls at every step even while its residual rises.
  /// But then it ends within n steps, and in practice the residual rises less than this.
  bool last_has_least_error(i64 j, const Progress& progress) const {
    const Column& column = columns_[j];
    const auto& passed = progress.columns[j].milestones;
    const double lowest =
        passed.empty() ? column.least : std::min(column.least, passed.back().estimate);
    return options_.method == Method::cg && progress.iterations() < unknowns_ &&
           column.residual() <= 10 * std::sqrt(static_cast<double>(unknowns_)) * lowest;
  }

  /// A failed solve may have passed a better iterate than x. Keeping each would slow every solve,
  /// so this one is repeated as far as a milestone. Estimates are true up to some point and too
  /// hopeful after it, and bisection finds that point.
  void recover(i64 j, std::span<const Milestone> left) {
    const auto drop_all_over = [&](double limit) {
      while (!left.empty() && !(left.front().estimate < limit)) left = left.subspan(1);
    };
    drop_all_over(columns_[j].least / 4);
    // Most often either none is true or all are.
    for (int tries = 0; !left.empty(); ++tries) {
      const std::size_t next = tries == 0 ? 0 : tries == 1 ? left.size() - 1 : left.size() / 2;
      left = reaches(j, left[next]) ? left.subspan(next + 1) : left.first(next);
      drop_all_over(columns_[j].least / 2);
    }
  }

  /// Whether repeating the solve as far as the milestone bears it out. The better x is kept.
  bool reaches(i64 j, const Milestone& milestone) {
    const Array kept = copy(work_.x);
    Refinement again(work_, options_, x0_);
    again.columns_ = columns_;
    for (Column& other : again.columns_) other.tolerance = HUGE_VAL;
    // The matrix may have been optimised meanwhile, which changes the rounding, so there is slack.
    again.columns_[j].tolerance = 1.25 * milestone.estimate;
    const SolveCallback no_callback;
    Progress progress(space_.columns, milestone.iteration + milestone.iteration / 4, no_callback,
                      nullptr);
    work_.measure(false);
    again.iterate(progress);
    again.go_back_to_best(j);
    if (again.columns_[j].least < columns_[j].least) {
      copy(column_of(work_.x, j), column_of(kept, j));
      columns_[j].least = again.columns_[j].least;
    }
    copy(kept, work_.x);
    return columns_[j].least <= 2 * milestone.estimate;
  }

  Work& work_;
  const Space& space_;
  const SolveOptions& options_;
  const std::optional<Array>& x0_;
  const i64 unknowns_ = space_.global_rows();
  std::vector<Column> columns_;
  /// Each column's iterate with the least residual, while that is not the one in `x`.
  std::optional<Array> best_;
};

}  // namespace

Solution refine(Work& work, const SolveOptions& options, const std::optional<Array>& x0) {
  return Refinement(work, options, x0).run();
}

}  // namespace sennit::solving
