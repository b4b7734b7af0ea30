// Iterative solvers for A x = b, for least squares, and for eigenpairs.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "sennit/distributed.hpp"
#include "sennit/sparse.hpp"

namespace sennit {

enum class Method : std::uint8_t {
  /// Conjugate gradients, for Hermitian positive definite matrices.
  cg,
  bicgstab,
  /// GMRES is restarted, and preconditioned on the right.
  gmres,
  /// MINRES is for Hermitian matrices that may be indefinite. Its preconditioner must be positive
  /// definite.
  minres,
};

/// Chooses a preconditioner with its default options. The structs below choose one with others.
enum class Preconditioner : std::uint8_t { none, jacobi, block_jacobi, chebyshev, multigrid, ilu };

/// Algebraic multigrid by smoothed aggregation, for diffusion, elasticity and graph Laplacians.
struct Multigrid {
  /// The number of unknowns at each node, from 1 to 32. A node's unknowns are consecutive.
  int block_size = 1;
  /// Up to 32 columns that the matrix nearly annihilates, such as a solid's rigid-body modes. The
  /// default has a constant vector for each of a node's unknowns.
  std::optional<Array> near_null_space = std::nullopt;
};

/// Incomplete LU factors with the matrix's own pattern. CG and MINRES get their symmetric form.
struct Ilu {};

/// The inverses of the diagonal blocks.
struct BlockJacobi {
  /// The number of rows in a block, from 1 to 32.
  int block_size = 4;
};

/// A polynomial in the Jacobi-scaled matrix, for eigenvalues near the positive real axis.
struct Chebyshev {
  /// The number of matrix products in one application, from 1 to 1000.
  int degree = 3;
};

enum class SolveStatus : std::uint8_t {
  converged,
  iteration_limit,
  breakdown,
  not_positive_definite,
  /// A NaN or an infinity appeared.
  not_finite,
  /// The true residual stopped falling before it reached the tolerance.
  stagnated,
  /// The callback returned true.
  stopped,
};

/// The enumerator's name.
SENNIT_API std::string to_string(Method method);
SENNIT_API std::string to_string(Preconditioner preconditioner);
SENNIT_API std::string to_string(SolveStatus status);

/// Writes a matrix times `x` into `out`. Both are contiguous vectors of the solve's type and
/// device.
using LinearFunction = std::function<void(const Array& x, const Array& out)>;

/// A preconditioner's name, its options, or a function that applies an approximate inverse.
using PreconditionerChoice = std::variant<std::monostate, Preconditioner, LinearFunction, Multigrid,
                                          Ilu, BlockJacobi, Chebyshev>;

/// Receives each iteration's number and estimated relative residual. On a GPU the calls come in
/// batches. Returning true stops the solve.
using SolveCallback = std::function<bool(std::int64_t, double)>;

struct SolveOptions {
  Method method = Method::cg;
  /// The default is Jacobi, or none if the matrix is a function.
  PreconditionerChoice preconditioner = {};
  std::optional<Array> x0 = std::nullopt;
  /// A solve converges when |b - A x| <= max(rtol |b|, atol). By default `rtol` is 1e-8 in double
  /// precision, and 1e-5 in single.
  std::optional<double> rtol = std::nullopt;
  double atol = 0;
  /// The iteration limit, by default ten times the number of unknowns. For GMRES it counts inner
  /// iterations.
  std::optional<std::int64_t> maxiter = std::nullopt;
  int restart = 30;
  SolveCallback callback = nullptr;
  /// `block_size` is for `Preconditioner::block_jacobi`, and `degree` for
  /// `Preconditioner::chebyshev`.
  int block_size = 4;
  int degree = 3;
};

/// The result of a solve. With several right-hand sides, `converged` means that all converged, and
/// `iterations` and `residual` are the largest among them.
struct Solution {
  /// The solution or, if the solve did not converge, the best usable iterate.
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

/// A solver that is set up once for any number of right-hand sides. Copies of the handle share one
/// solver, whose solves run one at a time.
class SENNIT_API Solver {
 public:
  /// The solver copies the matrix's values, and optimises its copy once that has been used enough
  /// to repay the cost.
  explicit Solver(const SparseMatrix& a, SolveOptions options = {});
  /// With a distributed matrix, each vector is this rank's part, and every rank gets the same
  /// status, iterations and residual.
  explicit Solver(const distributed::Matrix& a, SolveOptions options = {});
  /// With a function as the matrix, each right-hand side gives the size, type and device.
  explicit Solver(LinearFunction a, SolveOptions options = {});

  /// Replaces the matrix's values, as `SparseMatrix::update_values` does. The preconditioner gets
  /// new values too, and keeps its patterns and aggregates.
  void update_values(const Array& data);

  /// `b` is a vector, or has a right-hand side in each column. `out` receives the solution. The
  /// first guess is `x0`, else the options', else zero.
  Solution solve(const Array& b, const std::optional<Output>& out = {},
                 const std::optional<Array>& x0 = {});

  /// The method and the preconditioner, with its levels and sizes, for people to read.
  std::string describe() const;
  /// Why the preconditioner does not suit the matrix, if its set-up found that. Results are still
  /// checked against the true residual.
  std::optional<std::string> warning() const;

 private:
  friend struct detail::SolverAccess;
  class State;
  std::shared_ptr<State> state_;
};

SENNIT_API Solution solve(const SparseMatrix& a, const Array& b, SolveOptions options = {});
SENNIT_API Solution solve(const distributed::Matrix& a, const Array& b, SolveOptions options = {});
SENNIT_API Solution solve(LinearFunction a, const Array& b, SolveOptions options = {});

struct LstsqOptions {
  double damp = 0;
  std::optional<Array> x0 = std::nullopt;
  /// A solve converges when the residual is this small relative to `b`, or this nearly orthogonal
  /// to the matrix's columns. The default is 1e-8 in double precision, and 1e-5 in single.
  std::optional<double> rtol = std::nullopt;
  /// The iteration limit is by default ten times the matrix's smaller dimension, and at least 100.
  std::optional<std::int64_t> maxiter = std::nullopt;
  SolveCallback callback = nullptr;
};

/// Minimises |b - a x|^2 + damp^2 |x|^2 by LSMR, for a vector `b` or for each of its columns.
SENNIT_API Solution lstsq(const SparseMatrix& a, const Array& b, const LstsqOptions& options = {});
SENNIT_API Solution lstsq(const distributed::Matrix& a, const Array& b,
                          const LstsqOptions& options = {});
/// The same for a matrix that is given as a function. `adjoint` applies its conjugate transpose,
/// and `columns` is its number of columns.
SENNIT_API Solution lstsq(LinearFunction a, LinearFunction adjoint, std::int64_t columns,
                          const Array& b, const LstsqOptions& options = {});

/// The algebraically smallest or largest eigenvalues: SciPy's "SA" and "LA".
enum class Which : std::uint8_t { smallest, largest };

struct EigshOptions {
  /// The positive definite matrix of a generalised problem, a x = lambda M x.
  std::variant<std::monostate, SparseMatrix, LinearFunction, distributed::Matrix> M = {};
  Which which = Which::smallest;
  /// By default there is no preconditioner. One that is made from the matrix suits only the
  /// smallest eigenvalues.
  PreconditionerChoice preconditioner = {};
  /// First guesses at the vectors, as columns. Any that are missing are drawn with a fixed seed.
  std::optional<Array> x0 = std::nullopt;
  /// The largest residual that counts as converged. By default 1e-8 in double precision, and 1e-5
  /// in single.
  std::optional<double> rtol = std::nullopt;
  /// The iteration limit is by default ten times the number of rows, and at least 100.
  std::optional<std::int64_t> maxiter = std::nullopt;
  SolveCallback callback = nullptr;
};

struct Eigenpairs {
  /// The eigenvalues are real, and in ascending order.
  Array values;
  /// The eigenvectors are the columns. They are orthonormal, in M's inner product if there is one.
  Array vectors;
  bool converged = false;
  SolveStatus status = SolveStatus::iteration_limit;
  std::int64_t iterations = 0;
  /// Each pair's |a x - lambda M x| / |lambda M x|, recomputed from the vectors. If an eigenvalue
  /// is tiny relative to the matrix, the divisor uses the least that the precision can resolve.
  Array residuals;
};

/// `k` eigenpairs at one end of a Hermitian matrix's spectrum, by LOBPCG.
SENNIT_API Eigenpairs eigsh(const SparseMatrix& a, std::int64_t k,
                            const EigshOptions& options = {});
SENNIT_API Eigenpairs eigsh(const distributed::Matrix& a, std::int64_t k,
                            const EigshOptions& options = {});
/// If the matrix is a function, `options.x0` is required, and gives the size, type and device.
SENNIT_API Eigenpairs eigsh(LinearFunction a, std::int64_t k, const EigshOptions& options);

}  // namespace sennit
