#include "solve/refinement.hpp"

#include <algorithm>
#include <span>

namespace sennit::solving {
namespace {

// A run is one call of the method, from the true residual. A column has stagnated after this many
// runs in a row that do not lower its least residual.
constexpr int most_misses = 4;

Array column_of(const Array& vector, i64 j) { return vector[{ellipsis, j}]; }

class Refinement {
 public:
  Refinement(Work& work, const SolveOptions& options, const std::optional<Array>& x0)
      : work_(work), space_(work.space()), options_(options), x0_(x0), columns_(space_.columns) {}

  Solution run() {
    const std::vector<ScaledNorm> b_norm = work_.measure(false);
    for (i64 j = 0; j < space_.columns; ++j) {
      columns_[j].b_norm = b_norm[j];
      columns_[j].tolerance = std::max(options_.rtol.value_or(space_.default_rtol()),
                                       options_.atol / (b_norm[j].scale * b_norm[j].norm));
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
    ScaledNorm b_norm;
    /// The norm of the residual that was last measured.
    ScaledNorm r_norm;
    double tolerance = 0;
    /// The least relative residual that has been measured.
    double least = 0;
    /// How many runs have ended since `least` was measured. A run that ends higher may still lead
    /// to a lower residual later, so a few are allowed.
    int misses = 0;
    Halt halt;

    // The factor that turns a norm of the scaled residual into a relative residual.
    double unit() const { return b_norm.norm == 0 ? 0 : r_norm.scale / b_norm.scale / b_norm.norm; }
    double residual() const { return b_norm.norm == 0 ? 0 : unit() * r_norm.norm; }
    bool has_converged() const { return least <= tolerance; }
    bool needs_work() const { return !halt && !has_converged(); }
  };

  /// Runs the method from the first guess, and again from each true residual that is too large. The
  /// last call to `Work::measure` must have been for `b` alone.
  void iterate(Progress& progress) {
    start();
    while (std::ranges::any_of(columns_, &Column::needs_work) && progress.left() > 0) {
      for (i64 j = 0; j < space_.columns; ++j) set_target(columns_[j], progress.columns[j]);
      work_.correct(progress);
      const std::vector<ScaledNorm> r_norm = work_.measure(true);
      for (i64 j = 0; j < space_.columns; ++j) {
        if (columns_[j].needs_work()) record_run(j, r_norm[j], progress.columns[j].halt);
      }
    }
  }

  void start() {
    x0_ ? copy(*x0_, work_.x) : copy(0, work_.x);
    for (i64 j = 0; x0_ && j < space_.columns; ++j) {
      if (columns_[j].b_norm.norm == 0) copy(0, column_of(work_.x, j));
    }
    const std::vector<ScaledNorm> r_norm = x0_ ? work_.measure(true) : std::vector<ScaledNorm>();
    for (i64 j = 0; j < space_.columns; ++j) {
      Column& column = columns_[j];
      column.r_norm = x0_ ? r_norm[j] : column.b_norm;
      column.least = column.residual();
      column.misses = 0;
      column.halt = std::isfinite(column.least) ? Halt() : SolveStatus::not_finite;
    }
  }

  void set_target(const Column& column, Progress::Column& state) const {
    state.halt.reset();
    state.unit = column.unit();
    // Below this, a method's estimate no longer says anything about the true residual.
    const double lowest = column.r_norm.norm * space_.epsilon() / 8;
    state.target = column.needs_work()
                       ? std::clamp(column.tolerance / state.unit, lowest, column.r_norm.norm * 0.9)
                       : HUGE_VAL;
  }

  void record_run(i64 j, const ScaledNorm& r_norm, Halt halt) {
    Column& column = columns_[j];
    column.r_norm = r_norm;
    column.misses = column.residual() < column.least ? 0 : column.misses + 1;
    if (column.misses == 0) column.least = column.residual();
    if (column.misses == 1) {
      if (!best_) best_ = space_.vector();
      copy(column_of(work_.previous, j), column_of(*best_, j));
    }
    if (!std::isfinite(r_norm.norm)) halt = SolveStatus::not_finite;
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

  /// Whether the last iterate is likely to be the best, whatever its residual. On a positive
  /// definite matrix, CG's error falls at every step even while its residual rises. But on such a
  /// matrix CG ends within n steps, and in practice its residual rises less than 10 sqrt(n) times.
  bool last_has_least_error(i64 j, const Progress& progress) const {
    const Column& column = columns_[j];
    const auto& passed = progress.columns[j].milestones;
    const double lowest =
        passed.empty() ? column.least : std::min(column.least, passed.back().estimate);
    return options_.method == Method::cg && progress.iterations() < unknowns_ &&
           column.residual() <= 10 * std::sqrt(static_cast<double>(unknowns_)) * lowest;
  }

  /// A failed solve may have passed a better iterate than x. Saving iterates would slow every
  /// solve, so the failed one is repeated as far as a milestone: an iteration at which the
  /// estimated residual fell. The estimates are accurate up to some milestone and too low after it,
  /// and bisection finds that one.
  void recover(i64 j, std::span<const Milestone> left) {
    const auto drop_all_over = [&](double limit) {
      while (!left.empty() && !(left.front().estimate < limit)) left = left.subspan(1);
    };
    drop_all_over(columns_[j].least / 4);
    // Usually no estimate is accurate or all are, so the first and the last are tried first.
    for (int tries = 0; !left.empty(); ++tries) {
      const std::size_t next = tries == 0 ? 0 : tries == 1 ? left.size() - 1 : left.size() / 2;
      left = reaches(j, left[next]) ? left.subspan(next + 1) : left.first(next);
      drop_all_over(columns_[j].least / 2);
    }
  }

  /// Repeats the solve as far as the milestone, and keeps the better x. Returns whether the true
  /// residual confirms the milestone's estimate.
  bool reaches(i64 j, const Milestone& milestone) {
    const Array kept = copy(work_.x);
    Refinement again(work_, options_, x0_);
    again.columns_ = columns_;
    for (Column& other : again.columns_) other.tolerance = HUGE_VAL;
    // The matrix may have been optimised meanwhile, which changes the rounding, so the repeat gets
    // a quarter more tolerance and iterations.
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
