// The vectors of a solve, and its true residual.
#pragma once

#include "solve/methods/method.hpp"

namespace sennit::solving {

/// A norm that is stored as `scale * norm`. The scale is a power of two, which keeps the squares
/// from overflowing or underflowing.
struct ScaledNorm {
  double scale = 1;
  double norm = 0;
};

/// The vectors and planned steps for solves in one space. A solver keeps them between solves.
class Work {
 public:
  Work(const Space& space, Operator& a, Preconditioner& m, const SolveOptions& options);

  const Space& space() const { return system_.space; }

  /// Computes the residual `b - A x`, or just `b` if `subtracts_product` is false, and returns each
  /// column's norm. The method's `r` becomes that residual, with each column divided by its scale.
  std::vector<ScaledNorm> measure(bool subtracts_product);
  /// Runs the method, adds its correction to `x`, and leaves the old `x` in `previous`.
  void correct(Progress& progress);

 private:
  System system_;
  std::unique_ptr<KrylovMethod> method_;
  /// This has three rows, with an element for each column of the residual: its scale, its squared
  /// norm, and whether it is being corrected.
  Array scalars_;
  Array on_host_;
  Step subtract_;
  Step rescale_;
  Step add_;

 public:
  const Array b = space().vector();
  Array x = space().vector();
  Array previous = space().vector();
};

}  // namespace sennit::solving
