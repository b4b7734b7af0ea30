// Iterative solvers for A x = b.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "sennit/sparse.hpp"

namespace sennit {

enum class Method : std::uint8_t {
  /// For Hermitian positive definite matrices.
  cg,
  bicgstab,
  /// Restarted, and preconditioned on the right.
  gmres,
};

enum class Preconditioner : std::uint8_t { none, jacobi, block_jacobi, chebyshev };

enum class SolveStatus : std::uint8_t {
  converged,
  iteration_limit,
  breakdown,
  not_positive_definite,
  /// A NaN or an infinity appeared.
  not_finite,
  /// The true residual stopped falling short of the tolerance.
  stagnated,
  /// The callback asked.
  stopped,
};

/// The enumerator's name.
SENNIT_API std::string to_string(Method method);
SENNIT_API std::string to_string(Preconditioner preconditioner);
SENNIT_API std::string to_string(SolveStatus status);

/// Writes a matrix times `x` into `out`. Both are contiguous vectors of the solve's type and
/// device.
using LinearFunction = std::function<void(const Array& x, const Array& out)>;

struct SolveOptions {
  Method method = Method::cg;
  /// A function applies an approximate inverse of the matrix. By default Jacobi, or none if the
  /// matrix is a function.
  std::variant<std::monostate, Preconditioner, LinearFunction> preconditioner = {};
  std::optional<Array> x0 = std::nullopt;
  /// A solve converges when |b - A x| <= max(rtol |b|, atol). By default 1e-8 in double precision,
  /// and 1e-5 in single.
  std::optional<double> rtol = std::nullopt;
  double atol = 0;
  /// Counts GMRES's inner iterations. By default ten times the number of unknowns.
  std::optional<std::int64_t> maxiter = std::nullopt;
  int restart = 30;
  /// Gets each iteration's number and estimated relative residual, on a GPU a few at a time.
  /// Returning true stops the solve.
  std::function<bool(std::int64_t, double)> callback = nullptr;
  /// Of block Jacobi's blocks, from 1 to 32.
  int block_size = 4;
  /// The products in one use of the Chebyshev preconditioner.
  int degree = 3;
};

struct Solution {
  /// The best usable iterate, if the solve did not converge.
  Array x;
  bool converged = false;
  SolveStatus status = SolveStatus::iteration_limit;
  std::int64_t iterations = 0;
  /// |b - A x| / |b|, recomputed from `x`.
  double residual = 0;
};

namespace detail {
struct SolverAccess;
}

/// Set up once for any number of right-hand sides. Copies of the handle share one solver, whose
/// solves take turns.
class SENNIT_API Solver {
 public:
  /// Keeps its own copy of the values, and optimises it once it has been used enough to pay.
  explicit Solver(const SparseMatrix& a, SolveOptions options = {});
  /// The size, type and device are each right-hand side's.
  explicit Solver(LinearFunction a, SolveOptions options = {});

  /// See SparseMatrix::update_values. The preconditioner is rebuilt.
  void update_values(const Array& data);

  /// `out` receives the solution. The first guess is `x0`, else the options', else zero.
  Solution solve(const Array& b, const std::optional<Output>& out = {},
                 const std::optional<Array>& x0 = {});

 private:
  friend struct detail::SolverAccess;
  class State;
  std::shared_ptr<State> state_;
};

SENNIT_API Solution solve(const SparseMatrix& a, const Array& b, SolveOptions options = {});
SENNIT_API Solution solve(LinearFunction a, const Array& b, SolveOptions options = {});

}  // namespace sennit
