// What `sennit solve` tries, and in what order.
#pragma once

#include <vector>

#include "cli/system.hpp"

namespace sennit::cli {

struct SolverChoice {
  Method method;
  Preconditioner preconditioner;
  std::string reason;
  /// It gives way to the next choice after this many iterations, if there is a next one.
  std::int64_t patience = 0;
};

/// The choices for a square matrix, best first. The last needs the least of the matrix.
std::vector<SolverChoice> choose_solvers(const System& system);

}  // namespace sennit::cli
