// The vectors of a solve, and its true residual.
#pragma once

#include "solve/methods/method.hpp"

namespace sennit::solving {

/// A norm as `scale * norm`, with a power of two that keeps the squares in range.
struct ScaledNorm {
  double scale = 1;
  double norm = 0;
};

/// All that is allocated and planned for one space.
class Work {
 public:
  Work(const Space& space, Operator& a, Preconditioner& m, const SolveOptions& options);

  const Space& space() const { return system_.space; }

  /// Leaves `b - A x`, or else `b` alone, for the method, with each column over its scale.
  std::vector<ScaledNorm> measure(bool subtracts_product);
  /// Runs the method, adds its correction to `x`, and leaves the old `x` in `previous`.
  void correct(Progress& progress);

 private:
  System system_;
  std::unique_ptr<KrylovMethod> method_;
  /// The scales, the squared norms, and whether each column is being corrected.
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
