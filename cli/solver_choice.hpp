// What `sennit solve` tries, and in what order.
#pragma once

#include <vector>

#include "cli/system.hpp"

namespace sennit::cli {

struct SolverChoice {
  Method method;
  Preconditioner preconditioner;
  std::string reason;
  /// The next choice is tried after this many iterations. With 0, the solver's own limit applies.
  std::int64_t iteration_budget = 0;
};

/// The choices for a square matrix, best first. The last assumes the least about the matrix.
std::vector<SolverChoice> choose_solvers(const System& system);

}  // namespace sennit::cli
