// A solver's checks, and what it keeps from one solve to the next.
#include <mutex>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "distributed/access.hpp"
#include "solve/access.hpp"
#include "solve/checks.hpp"
#include "solve/names.hpp"
#include "solve/refinement.hpp"

namespace sennit {
namespace {

using detail::DistributedAccess;
using distributed::together;
using solving::Space;
using solving::SplitMatrix;

SolveOptions checked(SolveOptions options, Preconditioner by_default) {
  if (options.preconditioner.index() == 0) options.preconditioner = by_default;
  if (const auto* name = std::get_if<Preconditioner>(&options.preconditioner)) {
    if (*name == Preconditioner::block_jacobi) {
      options.preconditioner = BlockJacobi{options.block_size};
    } else if (*name == Preconditioner::chebyshev) {
      options.preconditioner = Chebyshev{options.degree};
    }
  }
  if (solving::name_of(options.preconditioner) == Preconditioner::multigrid &&
      options.block_size != BlockJacobi().block_size) {
    fail(
        "solve: block_size is an option of block_jacobi; for multigrid, pass Multigrid with a "
        "block_size of {} as the preconditioner",
        options.block_size);
  }
  solving::check_limits("solve", options.rtol, options.maxiter);
  if (!(options.atol >= 0)) fail("solve: atol must be zero or more, not {}", options.atol);
  if (options.restart < 1 || options.restart > 1000)
    fail("solve: restart must be from 1 to 1000, not {}", options.restart);
  return options;
}

solving::Symmetry symmetry_for(Method method) {
  using enum solving::Symmetry;
  return method == Method::cg ? hermitian : method == Method::minres ? made_definite : unknown;
}

}  // namespace

class Solver::State {
 public:
  State(const SplitMatrix& a, SolveOptions options)
      : ranks(a.ranks()), options_(checked(std::move(options), Preconditioner::jacobi)) {
    distributed::check_same(
        ranks, "solve",
        fmt::format("{}, restart {}, atol {}, {}", to_string(options_.method), options_.restart,
                    options_.atol, solving::describe_limits(options_.rtol, options_.maxiter)));
    totals_ = distributed::totals(ranks, {a.rows(), a.entries(), a.nbytes()});
    auto own = std::make_unique<solving::MatrixOperator>(a.clone());
    matrix_ = own.get();
    a_ = std::move(own);
    make_preconditioner();
  }

  State(LinearFunction a, SolveOptions options)
      : options_(checked(std::move(options), Preconditioner::none)),
        a_(std::make_unique<solving::FunctionOperator>(std::move(a))) {
    make_preconditioner();
  }

  void update_values(const Array& data) {
    if (matrix_ == nullptr) fail("update_values: this solver has a function, not a matrix");
    const ExclusiveUse use(*this);
    matrix_->matrix().update_values(data);
    work_.reset();
    // The preconditioner is moved out, so that if its set-up throws, the next call makes a new one.
    std::unique_ptr<solving::Preconditioner> kept = std::move(m_);
    if (distributed::on_any_rank(ranks, !kept)) return make_preconditioner();
    kept->set_up();
    adopt(std::move(kept));
  }

  Solution solve(const Array& b, const std::optional<Output>& out,
                 const std::optional<Array>& given_x0) {
    const ExclusiveUse use(*this);
    const std::optional<Array>& x0 = given_x0 ? given_x0 : options_.x0;
    const Space space = checked_space(b, out, x0);
    const auto result = [&] {
      return out ? Array(*out) : empty(b.shape(), space.type, space.device);
    };
    if (ranks)
      distributed::check_same(ranks, "solve", solving::describe_columns(space, x0.has_value()));
    // A failed call may have left only some ranks ready, so all must agree on what to rebuild. One
    // reduction counts the elements of b, the ranks that lack a preconditioner, and those that lack
    // vectors for this space.
    const std::vector<i64> counts =
        distributed::totals(ranks, {b.size(), m_ ? 0 : 1, has_work_for(space) ? 0 : 1});
    if (counts[0] == 0) return {result(), true, SolveStatus::converged};
    if (counts[1] > 0) make_preconditioner();
    if (counts[1] + counts[2] > 0) {
      work_.reset();
      work_.emplace(space, *a_, *m_, options_);
    }
    copy(solving::as_columns(b), work_->b);
    Solution solution =
        refine(*work_, options_, x0 ? std::optional(solving::as_columns(*x0)) : std::nullopt);
    solution.x = result();
    copy(work_->x, solving::as_columns(solution.x));
    return solution;
  }

  bool seems_hermitian() {
    const ExclusiveUse use(*this);
    return distributed::on_any_rank(ranks, !work_) ||
           solving::seems_hermitian([&](const Array& x, const Array& out) { a_->apply(x, out); },
                                    work_->space().with_columns(1));
  }

  std::string describe() {
    const std::scoped_lock lock(mutex_);
    if (!m_ && !ranks) make_preconditioner();
    const std::string matrix =
        matrix_ == nullptr
            ? "a function"
            : fmt::format("a {} matrix of {} rows and {} entries, in {} bytes{}",
                          to_string(matrix_->matrix().dtype()), totals_[0], totals_[1],
                          ranks ? totals_[2] : matrix_->matrix().nbytes(),
                          ranks ? fmt::format(" on {} ranks", ranks->size()) : "");
    return fmt::format("{} on {}\npreconditioner: {}{}", to_string(options_.method), matrix,
                       m_ ? m_->describe() : "not set up",
                       warning_ ? "\nwarning: " + *warning_ : "");
  }

  std::optional<std::string> warning() {
    const std::scoped_lock lock(mutex_);
    return m_ ? warning_ : std::nullopt;
  }

  const solving::RanksPtr ranks;

 private:
  /// Locks the solver against other threads, and throws if a callback re-enters its own solver.
  struct ExclusiveUse {
    explicit ExclusiveUse(State& of) : lock(of.mutex_), state(of) {
      if (std::exchange(state.busy_, true))
        fail("solve: a solver cannot be used from inside its own solve");
    }
    ~ExclusiveUse() { state.busy_ = false; }

    std::scoped_lock<std::recursive_mutex> lock;
    State& state;
  };

  void make_preconditioner() {
    work_.reset();
    m_.reset();
    adopt(solving::make_preconditioner("solve", options_.preconditioner, matrix_,
                                       symmetry_for(options_.method)));
  }

  void adopt(std::unique_ptr<solving::Preconditioner> ready) {
    warning_ = distributed::first_text(ranks, ready->warning());
    m_ = std::move(ready);
  }

  bool has_work_for(const Space& space) const {
    if (!work_) return false;
    const Space& ours = work_->space();
    return ours.rows == space.rows && ours.columns == space.columns && ours.type == space.type &&
           ours.device == space.device;
  }

  Space checked_space(const Array& b, const std::optional<Output>& out,
                      const std::optional<Array>& x0) const {
    Space space = solving::space_of("solve", b, matrix_ != nullptr ? &matrix_->matrix() : nullptr);
    if (x0) {
      solving::check_vector("solve", "x0", *x0, b.shape(), space);
      check_convertible("solve", x0->dtype(), space.type);
    }
    if (out) {
      solving::check_vector("solve", "out", *out, b.shape(), space);
      check_output("solve", *out);
      // Rounding afterwards would make the reported residual untrue.
      if (result_type(out->dtype(), space.type) != out->dtype())
        fail<TypeError>("solve: the solution is {}, which an output of {} cannot hold",
                        to_string(space.type), to_string(out->dtype()));
    }
    return space;
  }

  SolveOptions options_;
  std::unique_ptr<solving::Operator> a_;
  /// This is `a_` if the operator is a matrix, and null if it is a function.
  solving::MatrixOperator* matrix_ = nullptr;
  std::unique_ptr<solving::Preconditioner> m_;
  std::optional<std::string> warning_;
  /// The rows, entries and bytes of the matrix on all the ranks.
  std::vector<i64> totals_;
  std::optional<solving::Work> work_;
  std::recursive_mutex mutex_;
  bool busy_ = false;
};

Solver::Solver(const SparseMatrix& a, SolveOptions options) {
  solving::check_square("solve", a.shape());
  state_ = std::make_shared<State>(a, std::move(options));
}
Solver::Solver(const distributed::Matrix& a, SolveOptions options)
    : state_(together(DistributedAccess::ranks(a), [&] {
        solving::check_square("solve", a);
        return std::make_shared<State>(DistributedAccess::agreed_split("solve", a),
                                       std::move(options));
      })) {}
Solver::Solver(LinearFunction a, SolveOptions options)
    : state_(std::make_shared<State>(std::move(a), std::move(options))) {}

bool detail::SolverAccess::seems_hermitian(const Solver& solver) {
  return together(ranks(solver), [&] { return solver.state_->seems_hermitian(); });
}

solving::RanksPtr detail::SolverAccess::ranks(const Solver& solver) { return solver.state_->ranks; }

void Solver::update_values(const Array& data) {
  together(state_->ranks, [&] { state_->update_values(data); });
}

std::string Solver::describe() const { return state_->describe(); }
std::optional<std::string> Solver::warning() const { return state_->warning(); }

Solution Solver::solve(const Array& b, const std::optional<Output>& out,
                       const std::optional<Array>& x0) {
  return together(state_->ranks, [&] { return state_->solve(b, out, x0); });
}

Solution solve(const SparseMatrix& a, const Array& b, SolveOptions options) {
  return Solver(a, std::move(options)).solve(b);
}
Solution solve(const distributed::Matrix& a, const Array& b, SolveOptions options) {
  return Solver(a, std::move(options)).solve(b);
}
Solution solve(LinearFunction a, const Array& b, SolveOptions options) {
  return Solver(std::move(a), std::move(options)).solve(b);
}

std::string to_string(Method method) {
  return std::string(solving::method_names[static_cast<int>(method)]);
}

std::string to_string(Preconditioner preconditioner) {
  return std::string(solving::preconditioner_names[static_cast<int>(preconditioner)]);
}

std::string to_string(SolveStatus status) {
  return std::array{"converged",  "iteration_limit", "breakdown", "not_positive_definite",
                    "not_finite", "stagnated",       "stopped"}[static_cast<int>(status)];
}

}  // namespace sennit
