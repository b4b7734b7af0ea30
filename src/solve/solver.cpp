// A solver's checks, and what it keeps from one solve to the next.
#include <mutex>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "core/settings.hpp"
#include "solve/access.hpp"
#include "solve/refinement.hpp"
#include "sparse/state.hpp"

namespace sennit {
namespace {

using namespace solving;

/// Its first output starts as NaN, so that one that forgets to write cannot seem to converge.
LinearFunction guarded(LinearFunction function) {
  if (!function) fail("solve: a function is empty");
  return [function = std::move(function), first = true](const Array& x, const Array& out) mutable {
    if (std::exchange(first, false)) copy(std::nan(""), out);
    function(read_only_view(x), out);
  };
}

SolveOptions checked(SolveOptions options, Preconditioner by_default) {
  if (options.preconditioner.index() == 0) options.preconditioner = by_default;
  if (auto* function = std::get_if<LinearFunction>(&options.preconditioner))
    *function = guarded(std::move(*function));
  if (!(options.rtol.value_or(0) >= 0) || !(options.atol >= 0))
    fail("solve: rtol and atol must be zero or more");
  if (options.maxiter.value_or(0) < 0) fail("solve: maxiter cannot be {}", *options.maxiter);
  if (options.restart < 1 || options.restart > 1000)
    fail("solve: restart must be from 1 to 1000, not {}", options.restart);
  return options;
}

void check_like_b(std::string_view name, const Array& vector, const Array& b) {
  if (vector.shape() != b.shape())
    fail("solve: b has shape {}, but {} has {}", to_string(b.shape()), name,
         to_string(vector.shape()));
  if (vector.device() != b.device())
    fail("solve: b is on {}, but {} is on {}", to_string(b.device()), name,
         to_string(vector.device()));
}

}  // namespace

void solving::check_square(const SparseMatrix& a) {
  if (a.shape(0) == a.shape(1)) return;
  fail(
      "solve: the matrix has shape {}, and must be square; for least squares, solve A^H A x = A^H "
      "b "
      "with a function",
      to_string(a.shape()));
}

class Solver::State {
 public:
  State(const SparseMatrix& a, SolveOptions options)
      : options_(checked(std::move(options), Preconditioner::jacobi)) {
    check_square(a);
    matrix_ = detail::SparseAccess::clone(a);
    factors_ = factorize(*matrix_, options_);
    multiply_ = [this](const Array& x, const Array& out) { multiply(x, out); };
  }

  State(LinearFunction a, SolveOptions options)
      : options_(checked(std::move(options), Preconditioner::none)),
        multiply_(guarded(std::move(a))),
        factors_(Factors{}) {
    if (const auto* kind = std::get_if<Preconditioner>(&options_.preconditioner);
        kind != nullptr && *kind != Preconditioner::none) {
      fail(
          "solve: {} needs the matrix's entries; with a function, the preconditioner must be none "
          "or a function too",
          to_string(*kind));
    }
  }

  void update_values(const Array& data) {
    if (!matrix_) fail("update_values: this solver has a function, not a matrix");
    const Turn turn(*this);
    matrix_->update_values(data);
    work_.reset();
    factors_.reset();
    factors_ = factorize(*matrix_, options_);
  }

  Solution solve(const Array& b, const std::optional<Output>& out,
                 const std::optional<Array>& given_x0) {
    const Turn turn(*this);
    const std::optional<Array>& x0 = given_x0 ? given_x0 : options_.x0;
    const DType type = checked_type(b, out, x0);
    if (b.size() == 0)
      return {out ? Array(*out) : empty({0}, type, b.device()), true, SolveStatus::converged};
    if (!factors_) factors_ = factorize(*matrix_, options_);
    if (!work_ || !work_->suits(b, type)) {
      work_.reset();
      work_.emplace(multiply_, *factors_, options_, empty(b.shape(), type, b.device()));
    }
    copy(b, work_->b);
    Solution solution = refine(*work_, options_, x0);
    solution.x = out ? copy(work_->x, *out) : copy(work_->x);
    solution.converged = solution.status == SolveStatus::converged;
    return solution;
  }

  bool seems_hermitian() {
    const Turn turn(*this);
    if (!work_) return true;
    const auto probe = [&](u64 seed) {
      const Array values =
          random::normal(work_->x.shape(), seed, DType::float32, work_->x.device());
      return copy(values, {.dtype = work_->x.dtype()});
    };
    const Array u = probe(1);
    const Array v = probe(2);
    const Array au = copy(u);
    const Array av = copy(v);
    multiply_(u, au);
    multiply_(v, av);
    // Both dot products are about as large as the norm of a product, and equal but for rounding.
    const double rounding = part_of(u.dtype()) == DType::float32 ? 1e-4 : 1e-10;
    return !(abs(vecdot(u, av) - vecdot(au, v)) > rounding * vector_norm(av)).item<bool>();
  }

 private:
  /// Waits for other threads, and refuses a callback that comes back into its own solver.
  struct Turn {
    explicit Turn(State& of) : lock(of.mutex_), state(of) {
      if (std::exchange(state.busy_, true))
        fail("solve: a solver cannot be used from inside its own solve");
    }
    ~Turn() { state.busy_ = false; }

    std::scoped_lock<std::recursive_mutex> lock;
    State& state;
  };

  void multiply(const Array& x, const Array& out) {
    // By then packing has cost as much as it saves, and no one knows how many products are to come.
    if (++products_ == (on_cpu(x) ? 32 : 1000) && !matrix_->is_optimized()) optimize_if_it_fits();
    matmul(*matrix_, x, out);
  }

  void optimize_if_it_fits() {
    try {
      matrix_ = matrix_->optimize();
    } catch (const MemoryError& error) {
      log("solve: the matrix stays plain: {}", error.what());
    } catch (const std::bad_alloc&) {
      log("solve: the matrix stays plain, as there is no memory to optimise it");
    }
  }

  DType checked_type(const Array& b, const std::optional<Output>& out,
                     const std::optional<Array>& x0) const {
    if (b.ndim() != 1)
      fail("solve: b must be a vector, not of shape {}; solve for one column at a time",
           to_string(b.shape()));
    DType type = is_floating(b.dtype()) || matrix_ ? b.dtype() : DType::float64;
    if (matrix_) {
      if (b.size() != matrix_->shape(0))
        fail("solve: the matrix has {} rows, but b has {} elements", matrix_->shape(0), b.size());
      if (b.device() != matrix_->device())
        fail("solve: the matrix is on {}, but b is on {}", to_string(matrix_->device()),
             to_string(b.device()));
      type = result_type(type, matrix_->dtype());
    }
    type = sparse::working_type(type);
    if (x0) check_like_b("x0", *x0, b);
    if (x0) check_convertible("solve", x0->dtype(), type);
    if (out) {
      check_like_b("out", *out, b);
      check_output("solve", *out);
      // Rounding afterwards would make the reported residual untrue.
      if (result_type(out->dtype(), type) != out->dtype())
        fail<TypeError>("solve: the solution is {}, which an output of {} cannot hold",
                        to_string(type), to_string(out->dtype()));
    }
    return type;
  }

  SolveOptions options_;
  std::optional<SparseMatrix> matrix_;
  LinearFunction multiply_;
  std::optional<Factors> factors_;
  std::optional<Work> work_;
  i64 products_ = 0;
  std::recursive_mutex mutex_;
  bool busy_ = false;
};

Solver::Solver(const SparseMatrix& a, SolveOptions options)
    : state_(std::make_shared<State>(a, std::move(options))) {}
Solver::Solver(LinearFunction a, SolveOptions options)
    : state_(std::make_shared<State>(std::move(a), std::move(options))) {}

bool detail::SolverAccess::seems_hermitian(const Solver& solver) {
  return solver.state_->seems_hermitian();
}

void Solver::update_values(const Array& data) { state_->update_values(data); }

Solution Solver::solve(const Array& b, const std::optional<Output>& out,
                       const std::optional<Array>& x0) {
  return state_->solve(b, out, x0);
}

Solution solve(const SparseMatrix& a, const Array& b, SolveOptions options) {
  return Solver(a, std::move(options)).solve(b);
}
Solution solve(LinearFunction a, const Array& b, SolveOptions options) {
  return Solver(std::move(a), std::move(options)).solve(b);
}

std::string to_string(Method method) {
  return std::array{"cg", "bicgstab", "gmres"}[static_cast<int>(method)];
}

std::string to_string(Preconditioner preconditioner) {
  return std::array{"none", "jacobi", "block_jacobi",
                    "chebyshev"}[static_cast<int>(preconditioner)];
}

std::string to_string(SolveStatus status) {
  return std::array{"converged",  "iteration_limit", "breakdown", "not_positive_definite",
                    "not_finite", "stagnated",       "stopped"}[static_cast<int>(status)];
}

}  // namespace sennit
