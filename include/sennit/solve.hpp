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
  /// For Hermitian positive definite matrices.
  cg,
  bicgstab,
  /// Restarted, and preconditioned on the right.
  gmres,
  /// For Hermitian matrices that may be indefinite. Its preconditioner must be positive definite.
  minres,
};

/// Each name stands for the preconditioner of that name below, with its default options.
enum class Preconditioner : std::uint8_t { none, jacobi, block_jacobi, chebyshev, multigrid, ilu };

/// Algebraic multigrid by smoothed aggregation, for diffusion, elasticity and graph Laplacians.
struct Multigrid {
  /// The interleaved unknowns of each node, from 1 to 32.
  int block_size = 1;
  /// Up to 32 columns that the matrix nearly annihilates, such as a solid's rigid-body modes. By
  /// default a constant for each of a node's unknowns.
  std::optional<Array> near_null_space = std::nullopt;
};

/// Incomplete LU factors with the matrix's own pattern. CG and MINRES get their symmetric form.
struct Ilu {};

/// The inverses of the diagonal blocks.
struct BlockJacobi {
  /// From 1 to 32.
  int block_size = 4;
};

/// A polynomial in the Jacobi-scaled matrix, for eigenvalues near the positive real axis.
struct Chebyshev {
  /// The products in one use, from 1 to 1000.
  int degree = 3;
};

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

/// A function applies an approximate inverse of the matrix.
using PreconditionerChoice = std::variant<std::monostate, Preconditioner, LinearFunction, Multigrid,
                                          Ilu, BlockJacobi, Chebyshev>;

/// Gets each iteration's number and estimated relative residual, on a GPU a few at a time.
/// Returning true stops the solve.
using SolveCallback = std::function<bool(std::int64_t, double)>;

struct SolveOptions {
  Method method = Method::cg;
  /// By default Jacobi, or none if the matrix is a function.
  PreconditionerChoice preconditioner = {};
  std::optional<Array> x0 = std::nullopt;
  /// A solve converges when |b - A x| <= max(rtol |b|, atol). By default 1e-8 in double precision,
  /// and 1e-5 in single.
  std::optional<double> rtol = std::nullopt;
  double atol = 0;
  /// Counts GMRES's inner iterations. By default ten times the number of unknowns.
  std::optional<std::int64_t> maxiter = std::nullopt;
  int restart = 30;
  SolveCallback callback = nullptr;
  /// These two are for `Preconditioner::block_jacobi` and `Preconditioner::chebyshev`.
  int block_size = 4;
  int degree = 3;
};

/// With several columns, `converged` speaks of them all, and the two numbers are the largest.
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
  /// Across ranks, each vector is this rank's part, and every number in a result is the same on
  /// all.
  explicit Solver(const distributed::Matrix& a, SolveOptions options = {});
  /// The size, type and device are each right-hand side's.
  explicit Solver(LinearFunction a, SolveOptions options = {});

  /// See SparseMatrix::update_values. The preconditioner gets new values too, and keeps its
  /// patterns and aggregates.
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
  /// A solve converges when the residual is this small beside `b`, or this nearly orthogonal to the
  /// matrix's columns. By default 1e-8 in double precision, and 1e-5 in single.
  std::optional<double> rtol = std::nullopt;
  /// By default ten times the smaller of the matrix's two lengths, and at least 100.
  std::optional<std::int64_t> maxiter = std::nullopt;
  SolveCallback callback = nullptr;
};

/// Minimises |b - a x|^2 + damp^2 |x|^2 by LSMR, for a vector `b` or for each of its columns.
SENNIT_API Solution lstsq(const SparseMatrix& a, const Array& b, const LstsqOptions& options = {});
SENNIT_API Solution lstsq(const distributed::Matrix& a, const Array& b,
                          const LstsqOptions& options = {});
/// The same for a matrix of so many columns that is given as functions for itself and its conjugate
/// transpose.
SENNIT_API Solution lstsq(LinearFunction a, LinearFunction adjoint, std::int64_t columns,
                          const Array& b, const LstsqOptions& options = {});

/// The algebraically smallest or largest eigenvalues: SciPy's "SA" and "LA".
enum class Which : std::uint8_t { smallest, largest };

struct EigshOptions {
  /// The positive definite matrix of a generalised problem, a x = lambda M x.
  std::variant<std::monostate, SparseMatrix, LinearFunction, distributed::Matrix> M = {};
  Which which = Which::smallest;
  /// By default none. One that is made from the matrix suits only the smallest eigenvalues.
  PreconditionerChoice preconditioner = {};
  /// First guesses at the vectors, as columns. Any that are missing are drawn with a fixed seed.
  std::optional<Array> x0 = std::nullopt;
  /// The largest residual that counts as converged. By default 1e-8 in double precision, and 1e-5
  /// in single.
  std::optional<double> rtol = std::nullopt;
  /// By default ten times the number of rows, and at least 100.
  std::optional<std::int64_t> maxiter = std::nullopt;
  SolveCallback callback = nullptr;
};

struct Eigenpairs {
  /// Real, and in rising order.
  Array values;
  /// A column for each value. They are orthonormal, in M's inner product if there is one.
  Array vectors;
  bool converged = false;
  SolveStatus status = SolveStatus::iteration_limit;
  std::int64_t iterations = 0;
  /// Each pair's |a x - lambda M x| / |lambda M x|, recomputed from the vectors. An eigenvalue that
  /// is tiny beside the matrix counts as the least that the precision can resolve.
  Array residuals;
};

/// `k` eigenpairs at one end of a Hermitian matrix's spectrum, by LOBPCG.
SENNIT_API Eigenpairs eigsh(const SparseMatrix& a, std::int64_t k,
                            const EigshOptions& options = {});
SENNIT_API Eigenpairs eigsh(const distributed::Matrix& a, std::int64_t k,
                            const EigshOptions& options = {});
/// A function needs `x0`, which gives the size, type and device.
SENNIT_API Eigenpairs eigsh(LinearFunction a, std::int64_t k, const EigshOptions& options);

}  // namespace sennit
