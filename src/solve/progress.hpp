// How far a solve has come, for each of its columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sennit/solve.hpp"
#include "solve/progress_line.hpp"
#include "solve/space.hpp"

namespace sennit::solving {

/// The reason why a method cannot go on. It is empty if the method can.
using Halt = std::optional<SolveStatus>;

/// An iteration, and the method's estimate of the relative residual there.
struct Milestone {
  i64 iteration;
  double estimate;
};

/// Counts a solve's iterations, and tells its callback.
class Progress {
 public:
  struct Column {
    /// The estimate at which a method should stop. It is infinite if the column needs no work.
    double target = HUGE_VAL;
    /// The factor that turns an estimate into a relative residual.
    double unit = 1;
    double latest = 0;
    Halt halt{};
    /// A milestone is recorded whenever the estimate falls a tenth below the previous milestone's.
    std::vector<Milestone> milestones{};
  };

  Progress(i64 count, i64 limit, const SolveCallback& callback, const RanksPtr& ranks)
      : columns(count),
        limit_(limit),
        callback_(callback),
        watching_ranks_(distributed::on_any_rank(ranks, callback != nullptr) ? ranks : nullptr),
        line_(distributed::rank_in(ranks) == 0) {}

  i64 iterations() const { return iterations_; }
  i64 left() const { return stopped_ ? 0 : limit_ - iterations_; }
  bool was_stopped() const { return stopped_; }
  SolveStatus when_spent() const {
    return stopped_ ? SolveStatus::stopped : SolveStatus::iteration_limit;
  }

  /// Records a column's estimated residual norm. Call it before `count_iteration` counts the
  /// iteration that gave it.
  void note(i64 index, double estimate) {
    Column& column = columns[index];
    column.latest = estimate * column.unit;
    if (column.latest <
        (column.milestones.empty() ? HUGE_VAL : 0.9 * column.milestones.back().estimate))
      column.milestones.push_back({iterations_ + 1, column.latest});
  }

  void count_iteration() {
    ++iterations_;
    if (stopped_) return;
    const double residual = std::ranges::max_element(columns, {}, &Column::latest)->latest;
    line_.update(iterations_, residual);
    stopped_ = callback_ && callback_(iterations_, residual);
    if (watching_ranks_) stopped_ = distributed::on_any_rank(watching_ranks_, stopped_);
  }

  std::vector<Column> columns;

 private:
  i64 limit_;
  const SolveCallback& callback_;
  /// This is null unless some rank has a callback. The ranks must then agree after each iteration
  /// on whether to stop.
  RanksPtr watching_ranks_;
  ProgressLine line_;
  i64 iterations_ = 0;
  bool stopped_ = false;
};

}  // namespace sennit::solving
