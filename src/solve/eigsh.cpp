// eigsh: the checks, and the loop that decides when LOBPCG has finished.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "distributed/access.hpp"
#include "solve/checks.hpp"
#include "solve/methods/lobpcg.hpp"
#include "solve/progress.hpp"

namespace sennit {
namespace solving {
namespace {

/// The limit on k. The Rayleigh-Ritz problem is dense, is solved on the host, and has about 3k
/// rows.
constexpr i64 most_pairs = 500;
constexpr i64 iterations_between_recomputing = 25;
/// If a solve last made progress at iteration n, it has stagnated after n more plus this many.
constexpr i64 stagnation_margin = 100;

/// The block size for k pairs. Spare columns keep a close neighbour from slowing the last wanted
/// pair.
i64 columns_for(i64 k, i64 rows) { return std::min(round_up(k + 1 + k / 8, 2), rows); }

void check_hermitian(std::string_view name, MatrixOperator& matrix, const Space& space) {
  if (seems_hermitian([&](const Array& x, const Array& out) { matrix.apply(x, out); },
                      space.with_columns(1)))
    return;
  fail("eigsh: {} must be symmetric or Hermitian; (a + a.H) / 2 is the nearest matrix that is",
       name);
}

/// Checks and returns M, or returns nothing if M is absent or is a function.
std::optional<SplitMatrix> mass_matrix(const EigshOptions& options, const Space& space) {
  std::optional<SplitMatrix> mass;
  if (const auto* matrix = std::get_if<SparseMatrix>(&options.M)) mass = *matrix;
  if (const auto* matrix = std::get_if<distributed::Matrix>(&options.M)) {
    if (detail::DistributedAccess::ranks(*matrix) == space.ranks)
      mass = detail::DistributedAccess::agreed_split("eigsh", *matrix);
  }
  const bool is_matrix = mass || std::holds_alternative<distributed::Matrix>(options.M);
  if (!is_matrix) return std::nullopt;
  if (!mass || mass->ranks() != space.ranks)
    fail("eigsh: the matrix and M must both be distributed, on one communicator, or neither");
  if (mass->block().shape() != Dims{space.rows, space.rows})
    fail("eigsh: the matrix has {} rows{}, but M has shape {}", space.rows,
         space.ranks ? " on this rank" : "", to_string(mass->block().shape()));
  if (mass->device() != space.device)
    fail("eigsh: the matrix is on {}, but M is on {}", to_string(space.device),
         to_string(mass->device()));
  return mass;
}

std::unique_ptr<Operator> mass_operator(const EigshOptions& options,
                                        const std::optional<SplitMatrix>& matrix,
                                        const Space& space) {
  if (const auto* function = std::get_if<LinearFunction>(&options.M))
    return std::make_unique<FunctionOperator>(*function);
  if (!matrix) return nullptr;
  auto mass = std::make_unique<MatrixOperator>(*matrix);
  check_hermitian("M", *mass, space);
  const Expr is_not_positive = any(real(matrix->block().diagonal()) <= 0);
  if (distributed::on_any_rank(space.ranks, is_not_positive.item<bool>()))
    fail("eigsh: M must be positive definite, but an entry of its diagonal is not positive");
  return mass;
}

Array first_guesses(const std::optional<Array>& x0, const Space& space) {
  Array guesses = random_vector(space, 0);
  if (!x0) return guesses;
  const Array given = as_columns(*x0).slice(1, {0, space.columns});
  copy(given, guesses.slice(1, {0, given.shape(1)}));
  return guesses;
}

/// Iterates until the first k pairs converge or the method must stop, and returns which it was. The
/// method's residuals have then been recomputed from its vectors.
SolveStatus iterate(Lobpcg& method, i64 k, double rtol, Progress& progress) {
  const auto worst = [&] {
    return *std::max_element(method.residuals().begin(), method.residuals().begin() + k);
  };
  double least_residual = HUGE_VAL;
  i64 last_progress = 0;
  while (!(worst() <= rtol)) {
    const bool has_stagnated = progress.iterations() > 2 * last_progress + stagnation_margin;
    const std::vector<double> before = method.values();
    const Halt halt = progress.left() == 0 ? progress.when_spent()
                      : has_stagnated      ? SolveStatus::stagnated
                                           : method.iterate(rtol / 2);
    if (halt) {
      method.recompute();
      return worst() <= rtol ? SolveStatus::converged : *halt;
    }
    if (worst() <= rtol || (progress.iterations() + 1) % iterations_between_recomputing == 0)
      method.recompute();
    progress.note(0, worst());
    progress.count_iteration();
    // Progress is a residual a tenth lower or, far from convergence, an eigenvalue that moves.
    const bool has_moved =
        std::abs(method.values()[k - 1] - before[k - 1]) > 1e-4 * std::abs(before[k - 1]) &&
        worst() > 1e-2;
    if (worst() < 0.9 * least_residual || has_moved) last_progress = progress.iterations();
    if (worst() < 0.9 * least_residual) least_residual = worst();
  }
  return SolveStatus::converged;
}

Eigenpairs find_eigenpairs(Operator& a, MatrixOperator* matrix, Space space, i64 k,
                           const EigshOptions& options) {
  check_limits("eigsh", options.rtol, options.maxiter);
  distributed::check_same(
      space.ranks, "eigsh",
      fmt::format("the {} {} pairs, {}, {}", k,
                  options.which == Which::smallest ? "smallest" : "largest",
                  options.M.index() == 0                              ? "no M"
                  : std::holds_alternative<LinearFunction>(options.M) ? "a function M"
                                                                      : "a matrix M",
                  describe_limits(options.rtol, options.maxiter)));
  const i64 rows = space.global_rows();
  if (k < 1 || k > std::min(rows, most_pairs))
    fail("eigsh: k must be from 1 to {} for a matrix of {} rows, not {}",
         std::min(rows, most_pairs), rows, k);
  const std::optional<SplitMatrix> given_mass = mass_matrix(options, space);
  space.type =
      sparse::working_type(given_mass ? result_type(space.type, given_mass->dtype()) : space.type);
  space.columns = columns_for(k, rows);
  if (const std::optional<Array>& x0 = options.x0) {
    if (x0->ndim() < 1 || x0->ndim() > 2 || x0->shape(0) != space.rows)
      fail("eigsh: x0 must have {} rows and a column for each guess, not shape {}", space.rows,
           to_string(x0->shape()));
    check_convertible("eigsh", x0->dtype(), space.type);
  }
  if (matrix != nullptr) check_hermitian("the matrix", *matrix, space);
  const std::unique_ptr<Operator> mass = mass_operator(options, given_mass, space);
  const auto preconditioner =
      make_preconditioner("eigsh", options.preconditioner, matrix, Symmetry::made_definite);
  if (options.which == Which::largest && !preconditioner->is_elementwise() &&
      !std::holds_alternative<LinearFunction>(options.preconditioner))
    fail("eigsh: an approximate inverse of the matrix helps only with its smallest eigenvalues");

  const EigenSystem system{space, a, mass.get(), *preconditioner, options.which};
  Lobpcg method(system);
  if (const auto failure = method.start(first_guesses(options.x0, space))) {
    fail("eigsh: {}",
         failure == SolveStatus::not_finite
             ? "the matrices or x0 have a NaN or an infinity, or values whose products overflow"
             : "M must be positive definite");
  }
  Progress progress(1, options.maxiter.value_or(std::max<i64>(10 * rows, 100)), options.callback,
                    space.ranks);
  const SolveStatus status =
      iterate(method, k, options.rtol.value_or(space.default_rtol()), progress);

  const Slice rising = options.which == Which::smallest ? Slice{0, k} : Slice{k - 1, {}, -1};
  const auto on_device = [&](const std::vector<double>& numbers) {
    return copy(asarray(numbers)[rising], space.with_columns(k).real_scalar());
  };
  return {on_device(method.values()),
          copy(method.vectors().slice(1, rising)),
          status == SolveStatus::converged,
          status,
          progress.iterations(),
          on_device(method.residuals())};
}

}  // namespace
}  // namespace solving

Eigenpairs eigsh(const SparseMatrix& a, i64 k, const EigshOptions& options) {
  using namespace solving;
  check_square("eigsh", a.shape());
  MatrixOperator matrix(a);
  return find_eigenpairs(matrix, &matrix, {a.shape(0), k, a.dtype(), a.device()}, k, options);
}

Eigenpairs eigsh(const distributed::Matrix& a, i64 k, const EigshOptions& options) {
  using namespace solving;
  const RanksPtr ranks = detail::DistributedAccess::ranks(a);
  return together(ranks, [&] {
    check_square("eigsh", a);
    MatrixOperator matrix(detail::DistributedAccess::agreed_split("eigsh", a));
    return find_eigenpairs(matrix, &matrix,
                           {matrix.matrix().rows(), k, a.dtype(), a.device(), ranks}, k, options);
  });
}

Eigenpairs eigsh(LinearFunction a, i64 k, const EigshOptions& options) {
  using namespace solving;
  if (!options.x0 || options.x0->ndim() == 0)
    fail("eigsh: a function needs a first guess x0, which gives the size, type and device");
  const Array& x0 = *options.x0;
  FunctionOperator function(std::move(a));
  return find_eigenpairs(
      function, nullptr,
      {x0.shape(0), k, is_floating(x0.dtype()) ? x0.dtype() : DType::float64, x0.device()}, k,
      options);
}

}  // namespace sennit
