#include "solve/methods/recurrence.hpp"

namespace sennit::solving {
namespace {

// The most iterations that a GPU runs before the host reads their results.
constexpr i64 longest_batch = 32;
// A column's state is one of these two, or the code of a failure.
constexpr int running = 0;
constexpr int reached = 1;
constexpr int code_of(SolveStatus status) { return 2 + static_cast<int>(status); }

}  // namespace

Recurrence::Recurrence(const Space& space, bool is_costly)
    : space_(space),
      is_costly_(is_costly),
      state_(space.real_scalar()),
      targets_(space.real_scalar()),
      table_(zeros({longest_batch + 1, 2, space.columns}, state_.dtype(), space.device)),
      on_host_(empty(table_.shape(), DType::float64, Device())) {
  const i64 used = on_cpu(table_) ? 1 : longest_batch;
  table_ = table_[Slice{0, used + 1}];
  on_host_ = on_host_[Slice{0, used + 1}];
  for (i64 i = 0; i <= used; ++i) rows_.push_back({table_[{i, 0}], table_[{i, 1}]});
}

void Recurrence::plan_ending(const Expr& estimate, const std::vector<Failure>& failures,
                             std::vector<Assignment> carried) {
  const Expr by_estimate =
      where(estimate <= targets_, reached,
            where(isfinite(estimate), running, code_of(SolveStatus::not_finite)));
  const Expr first = where(isinf(targets_), reached, by_estimate);
  begin_ = Step(space_, {{rows_[0][0], estimate}, {rows_[0][1], first}, {state_, first}});

  Expr next = by_estimate;
  for (auto failure = failures.rbegin(); failure != failures.rend(); ++failure)
    next = where(failure->condition, code_of(failure->status), next);
  next = where(state_ == running, next, state_);
  carried.insert(carried.begin(), {{rows_[0][0], estimate}, {rows_[0][1], next}, {state_, next}});
  end_iteration_ = Step(space_, carried);
}

void Recurrence::run(Progress& progress) {
  std::vector<double> targets;
  targets.reserve(progress.columns.size());
  for (const Progress::Column& column : progress.columns) targets.push_back(column.target);
  copy(wrap(targets.data(), {space_.columns}), targets_);
  copy(running, state_);
  start();
  begin_();
  const i64 shortest = is_costly_ ? 1 : 4;
  for (i64 batch = 2 * shortest; progress.left() > 0;) {
    batch = std::min({batch, std::ssize(rows_) - 1, progress.left()});
    for (i64 i = 1; i <= batch; ++i) {
      iterate();
      end_iteration_.into(0, rows_[i][0]).into(1, rows_[i][1])();
    }
    copy(table_, on_host_);
    const std::optional<double> needed = read_batch(progress, batch);
    if (!needed) break;
    copy(table_[batch], table_[0]);
    // Costly iterations should not be wasted, so their batch stops short in case convergence
    // quickens.
    batch = std::max(shortest, static_cast<i64>(is_costly_ ? std::min(0.7 * *needed, 2.0 * batch)
                                                           : *needed + 1));
  }
  finish();
}

std::optional<double> Recurrence::read_batch(Progress& progress, i64 batch) const {
  const i64 count = space_.columns;
  const double* table = on_host_.data<double>();
  const auto estimate = [&](i64 row, i64 j) { return table[2 * row * count + j]; };
  const auto state = [&](i64 row, i64 j) {
    return static_cast<int>(table[(2 * row + 1) * count + j]);
  };
  for (i64 row = 1; row <= batch; ++row) {
    bool has_moved = false;
    for (i64 j = 0; j < count; ++j) {
      if (state(row - 1, j) != running || state(row, j) > reached) continue;
      progress.note(j, estimate(row, j));
      has_moved = true;
    }
    if (has_moved) progress.count_iteration();
  }
  std::optional<double> most;
  for (i64 j = 0; j < count; ++j) {
    Progress::Column& column = progress.columns[j];
    if (state(batch, j) > reached)
      column.halt = static_cast<SolveStatus>(state(batch, j) - code_of({}));
    if (state(batch, j) != running) continue;
    const double last = estimate(batch, j);
    // Extrapolate the rate of convergence over this batch.
    const double needed = static_cast<double>(batch) * std::log(column.target / last) /
                          std::log(last / estimate(0, j));
    most =
        std::max(most.value_or(0), needed > 0 && needed < longest_batch ? needed : longest_batch);
  }
  return most;
}

}  // namespace sennit::solving
