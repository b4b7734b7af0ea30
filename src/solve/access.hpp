// What the command and the Python package ask of a solver, beyond its public interface.
#pragma once

#include "distributed/ranks.hpp"
#include "sennit/solve.hpp"

namespace sennit::detail {

struct SolverAccess {
  /// Tests the matrix, or the function, with two random vectors of the last solve's length and
  /// type. Before any solve it returns true.
  static bool seems_hermitian(const Solver& solver);
  static distributed::RanksPtr ranks(const Solver& solver);
};

}  // namespace sennit::detail
