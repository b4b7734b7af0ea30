// The batching and stopping of a method whose scalars all stay on the device.
#pragma once

#include "solve/methods/method.hpp"

namespace sennit::solving {

/// A GPU runs a batch of iterations before the host reads their rows of a table. So a method goes
/// on for a while after a column has stopped, and must then leave that column's correction alone.
class Recurrence : public KrylovMethod {
 public:
  void run(Progress& progress) final;

 protected:
  /// An iteration is costly if waiting for it takes much less time than running a spare one.
  Recurrence(const Space& space, bool is_costly);

  /// Sets up the first iteration, and all that the estimate is computed from.
  virtual void start() = 0;
  virtual void iterate() = 0;
  virtual void finish() {}

  struct Failure {
    Expr condition;
    SolveStatus status;
  };

  /// Plans what follows each iteration: it records the estimate and the first failure that holds,
  /// and hands scalars on to the next iteration.
  void plan_ending(const Expr& estimate, const std::vector<Failure>& failures,
                   std::vector<Assignment> handed_on);

  /// A step length where the column is still running and the length is usable, and otherwise 0.
  Expr if_running(const Expr& length) const {
    return where((state_ == 0) & isfinite(length), length, 0);
  }
  /// `x + length * direction`, which with a length of 0 ignores even a direction that is not
  /// finite.
  static Expr moved(const Expr& x, const Expr& length, const Expr& direction) {
    return where(length != 0, x + length * direction, x);
  }

  const Space space_;

 private:
  /// Returns the longest that any running column still seems to need, or nothing if none is
  /// running.
  std::optional<double> read_batch(Progress& progress, i64 batch) const;

  bool is_costly_;
  /// For each column: 0 while it runs, 1 once it has met its target, or else a failure's code.
  Array state_;
  Array targets_;
  /// A row of estimates and one of states, for the start of a batch and for each iteration in it.
  Array table_;
  Array on_host_;
  std::vector<std::array<Array, 2>> rows_;
  Step begin_;
  Step end_iteration_;
};

}  // namespace sennit::solving
