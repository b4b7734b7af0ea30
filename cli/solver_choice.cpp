#include "cli/solver_choice.hpp"

#include "solve/operator.hpp"
#include "sparse/product.hpp"

namespace sennit::cli {
namespace {

/// With fewer rows than this, Jacobi solves the system in less time than other preconditioners take
/// to set up.
constexpr i64 least_rows_to_set_up = 500;
/// Jacobi gains a digit in a few iterations if each row's other entries are at most this share of
/// its diagonal.
constexpr double well_dominated = 0.9;
/// A matrix is like diffusion, and suits multigrid, if on average this share of each row's
/// off-diagonal weight has the opposite sign to its diagonal.
constexpr double least_opposing_share = 0.75;

// The iterations that each kind of preconditioner gets before the next choice is tried.
constexpr i64 simplest_budget = 1000;
constexpr i64 multigrid_budget = 300;
constexpr i64 ilu_budget = 3000;

struct MatrixTraits {
  explicit MatrixTraits(const System& system) {
    const distributed::SplitMatrix& a = system.own_rows();
    const solving::Space space{a.rows(), 1, sparse::working_type(a.dtype()), a.device(), a.ranks()};
    const auto count = [&](const Expr& holds) {
      return distributed::total(a.ranks(), sum(holds).item<i64>());
    };
    is_hermitian = solving::seems_hermitian(
        [&](const Array& x, const Array& out) {
          system.with_matrix([&](const auto& matrix) { matmul(matrix, x, out); });
        },
        space);
    const i64 rows = system.shape()[0];
    const Array diagonal = astype(a.block().diagonal(), space.type);
    has_zero_diagonal = count(diagonal == 0) > 0;
    has_positive_diagonal = count(real(diagonal) > 0) == rows;
    if (has_zero_diagonal) return;
    const SparseMatrix entries = a.all_entries();
    const Array others = entries.abs().sum(1) / abs(diagonal) - 1;
    const Array signed_others = real(entries.sum(1) / diagonal) - 1;
    is_dominated = count(others <= well_dominated) == rows;
    const Array opposing_shares =
        sum(where(others > 0, (others - signed_others) / (2 * others), 1));
    space.complete({&opposing_shares, 1});
    is_like_diffusion =
        opposing_shares.item<double>() >= least_opposing_share * static_cast<double>(rows);
  }

  bool is_hermitian;
  bool has_zero_diagonal;
  bool has_positive_diagonal;
  bool is_dominated = false;
  bool is_like_diffusion = false;
};

}  // namespace

std::vector<SolverChoice> choose_solvers(const System& system) {
  using enum Method;
  using enum Preconditioner;
  const i64 rows = system.shape()[0];
  if (rows == 0) return {{gmres, none, "the matrix is empty"}};
  const MatrixTraits traits(system);
  const bool may_be_definite = traits.is_hermitian && traits.has_positive_diagonal;
  const Method method = may_be_definite ? cg : gmres;
  const std::string reason = traits.has_zero_diagonal ? "the diagonal has a zero"
                             : may_be_definite ? "the matrix is Hermitian, with a positive diagonal"
                             : traits.is_hermitian ? "the diagonal is not positive"
                                                   : "the matrix is not Hermitian";
  const Preconditioner simplest = traits.has_zero_diagonal ? none : jacobi;
  const bool is_small = rows < least_rows_to_set_up;

  std::vector<SolverChoice> choices;
  if (is_small || traits.is_dominated)
    choices.push_back({method, simplest, reason, simplest_budget});
  if (!is_small && traits.is_like_diffusion)
    choices.push_back({method, multigrid, reason, multigrid_budget});
  choices.push_back({method, ilu, reason, ilu_budget});
  if (may_be_definite) choices.push_back({cg, jacobi, reason, 10 * rows});
  if (!traits.is_hermitian) choices.push_back({bicgstab, ilu, reason, ilu_budget});
  choices.push_back({traits.is_hermitian ? minres : gmres, simplest, reason});
  return choices;
}

}  // namespace sennit::cli
