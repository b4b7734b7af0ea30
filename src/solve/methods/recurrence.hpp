// The batching and stopping of a method whose scalars all stay on the device.
#pragma once

#include "solve/methods/method.hpp"

namespace sennit::solving {

/// The base of CG, MINRES, BiCGStab and LSMR. A GPU runs a batch of iterations, each of which
/// writes a row of a table, before the host reads that table. So a method goes on for a while after
/// a column has stopped, and must then leave that column's correction alone.
class Recurrence : public KrylovMethod {
 public:
  void run(Progress& progress) final;

 protected:
  /// `is_costly` says that a needless iteration costs much more than a wait for the device, so
  /// batches should be short.
  Recurrence(const Space& space, bool is_costly);

  /// Prepares the first iteration, and everything that the estimate is computed from.
  virtual void start() = 0;
  virtual void iterate() = 0;
  virtual void finish() {}

  struct Failure {
    Expr condition;
    SolveStatus status;
  };

  /// Plans the step that ends each iteration. It records the estimate and the first failure whose
  /// condition holds, and makes the `carried` assignments for the next iteration.
  void plan_ending(const Expr& estimate, const std::vector<Failure>& failures,
                   std::vector<Assignment> carried);

  /// The step length, or 0 in columns that have stopped or whose length is not finite.
  Expr if_running(const Expr& length) const {
    return where((state_ == 0) & isfinite(length), length, 0);
  }
  /// Gives `x + length * direction`. A length of 0 gives `x` even if the direction is not finite.
  static Expr moved(const Expr& x, const Expr& length, const Expr& direction) {
    return where(length != 0, x + length * direction, x);
  }

  const Space space_;

 private:
  /// Reports a batch's rows to `progress`. Returns an estimate of the iterations that the slowest
  /// running column still needs, or nothing if no column is running.
  std::optional<double> read_batch(Progress& progress, i64 batch) const;

  bool is_costly_;
  /// A column's state is 0 while it runs, 1 once it has met its target, or else a failure's code.
  Array state_;
  Array targets_;
  /// Each column's estimate and state. Row 0 has them at the start of a batch, and row i after the
  /// batch's iteration i.
  Array table_;
  Array on_host_;
  std::vector<std::array<Array, 2>> rows_;
  Step begin_;
  Step end_iteration_;
};

}  // namespace sennit::solving
