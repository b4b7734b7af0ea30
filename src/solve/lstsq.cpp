// lstsq: the checks, the scaling, and the loop that recomputes the residual.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "distributed/access.hpp"
#include "solve/checks.hpp"
#include "solve/methods/lsmr.hpp"
#include "sparse/construct.hpp"

namespace sennit {
namespace solving {
namespace {

// A solve has stagnated after this many runs of LSMR that lower no estimate by a tenth.
constexpr int most_idle_runs = 3;

void check_options(const LstsqOptions& options, const Space& domain, const Dims& shape) {
  check_limits("lstsq", options.rtol, options.maxiter);
  if (!(options.damp >= 0 && std::isfinite(options.damp)))
    fail("lstsq: damp must be finite, and zero or more, not {}", options.damp);
  if (!options.x0) return;
  check_vector("lstsq", "x0", *options.x0, shape, domain);
  check_convertible("lstsq", options.x0->dtype(), domain.type);
}

/// The reciprocal of each column's norm. The columns of a wide, undamped matrix all get the same
/// factor, since unequal ones would change which of its many solutions is found.
Array column_scales(const SplitMatrix& adjoint, bool is_wide, double damp) {
  const auto [pattern, values] = sparse::canonical_form(adjoint.all_entries());
  const Expr sizes = abs(sparse::as_plain(values, sparse::working_type(values.dtype())));
  const Array unit = power_of_two_below(maximum(greatest_size(sizes), damp));
  const Array norms =
      hypot(sqrt(sparse::make_matrix({pattern, square(sizes / unit)}).sum(1)) * unit, damp);
  const Array used =
      is_wide && damp == 0 ? greatest_size(adjoint.ranks(), norms).reshape({1}) : norms;
  return expand_dims(where(used > 0, 1 / used, 1), 1);
}

double norm_of(const Expr& column, const RanksPtr& ranks) { return column_norms(ranks, column)[0]; }

/// Returns one scale for all the columns of a matrix that is given as a function. It is a power of
/// two that brings the matrix's norm near 1.
Expr common_scale(Operator& a, const Space& range, const Space& domain, double damp) {
  const Array v = random_vector(domain.with_columns(1), 0);
  const Array u = range.with_columns(1).vector();
  a.apply(v, u);
  const double norm = std::hypot(norm_of(u, range.ranks) / norm_of(v, range.ranks), damp);
  if (!std::isfinite(norm) || norm == 0) return 1;
  const int most = range.is_single() ? 120 : 1000;
  return std::ldexp(1.0, -std::clamp(std::ilogb(norm), -most, most));
}

/// Estimates the scaled matrix's 2-norm, within a small factor, by one step of the power method.
double estimate_norm(const LeastSquaresSystem& system) {
  const RanksPtr& ranks = system.range.ranks;
  const Array v = random_vector(system.domain.with_columns(1), 0) * system.scales;
  const Array u = system.range.with_columns(1).vector();
  const Array back = empty_like(v);
  system.a.apply(v, u);
  system.adjoint.apply(u, back);
  const double u_norm = norm_of(u, ranks);
  const double length = std::hypot(u_norm, system.damp * norm_of(v, ranks));
  const double norm =
      norm_of((back + system.damp * system.damp * v) * system.scales, ranks) / length;
  return length > 0 && norm > 0 ? norm : 1;
}

/// Runs LSMR, and restarts it from the true residual for as long as that is too large.
Solution iterate(const LeastSquaresSystem& system, const LstsqOptions& options) {
  const double rtol = options.rtol.value_or(system.domain.default_rtol());
  const std::vector<i64> lengths =
      distributed::totals(system.range.ranks, {system.range.rows, system.domain.rows});
  const i64 default_maxiter = std::max<i64>(10 * std::ranges::min(lengths), 100);
  Progress progress(system.domain.columns, options.maxiter.value_or(default_maxiter),
                    options.callback, system.range.ranks);
  Lsmr method(system);
  std::vector<double> least(system.domain.columns, HUGE_VAL);
  for (int idle_runs = 0;; ++idle_runs) {
    const auto [estimates, residuals] = method.measure();
    bool has_work = false;
    bool is_finite = true;
    for (std::size_t j = 0; j < estimates.size(); ++j) {
      const bool needs_work = estimates[j] > rtol && std::isfinite(estimates[j]);
      progress.columns[j].target =
          needs_work ? std::max(std::min(rtol, 0.9 * estimates[j]), system.domain.epsilon() / 8)
                     : HUGE_VAL;
      if (needs_work && estimates[j] < 0.9 * least[j]) idle_runs = 0;
      least[j] = std::min(least[j], estimates[j]);
      has_work = has_work || needs_work;
      is_finite = is_finite && std::isfinite(estimates[j] + residuals[j]);
    }
    if (has_work && progress.left() > 0 && idle_runs < most_idle_runs) {
      method.run(progress);
      continue;
    }
    const SolveStatus status = !is_finite            ? SolveStatus::not_finite
                               : !has_work           ? SolveStatus::converged
                               : progress.left() > 0 ? SolveStatus::stagnated
                                                     : progress.when_spent();
    return {{},
            status == SolveStatus::converged,
            status,
            progress.iterations(),
            is_finite ? std::ranges::max(residuals) : std::nan("")};
  }
}

/// The caller will multiply x by `unit`, to undo the scaling of b. If that overflows or loses
/// digits to underflow, this recomputes the status and the residual for the x that results.
void judge_as_delivered(const LeastSquaresSystem& system, const Array& unit,
                        const LstsqOptions& options, Solution& solution) {
  const Array delivered = Array(system.x * unit) / unit;
  if (!distributed::on_any_rank(system.range.ranks, any(delivered != system.x).item<bool>()))
    return;
  copy(delivered, system.x);
  const Solution judged = iterate(system, {.rtol = options.rtol, .maxiter = 0});
  solution.converged = judged.converged;
  solution.residual = judged.residual;
  solution.status =
      judged.status == SolveStatus::iteration_limit ? SolveStatus::stagnated : judged.status;
}

Solution least_squares(Operator& a, Operator& adjoint, const Space& range, i64 unknowns,
                       const Array& b, const LstsqOptions& options,
                       FunctionRef<Expr(const Space& domain)> find_scales) {
  const Space domain{unknowns, range.columns, range.type, range.device, range.ranks};
  Dims shape = b.shape();
  shape[0] = unknowns;
  check_options(options, domain, shape);
  const Array x = zeros(shape, domain.type, domain.device);
  distributed::check_same(
      range.ranks, "lstsq",
      fmt::format("{}, damp {}, {}", describe_columns(range, options.x0.has_value()), options.damp,
                  describe_limits(options.rtol, options.maxiter)));
  if (std::ranges::min(distributed::totals(range.ranks, {b.size(), unknowns})) == 0) {
    const bool has_residual = distributed::on_any_rank(range.ranks, any(b != 0).item<bool>());
    return {x, true, SolveStatus::converged, 0, has_residual ? 1.0 : 0.0};
  }

  a.adapt(range);
  adjoint.adapt(domain);
  const Array given = copy(as_columns(b), range.vector());
  const Array sizes = greatest_size(range.ranks, abs(given));
  const Array unit = where(isfinite(sizes), power_of_two_below(sizes), 1);
  LeastSquaresSystem system{range,
                            domain,
                            a,
                            adjoint,
                            find_scales(domain),
                            options.damp,
                            1,
                            copy(given / unit, given),
                            as_columns(x)};
  if (options.x0) copy(where(sizes > 0, as_columns(*options.x0) / unit, 0), system.x);
  system.norm = estimate_norm(system);
  Solution solution = iterate(system, options);
  if (solution.converged) judge_as_delivered(system, unit, options, solution);
  system.x *= unit;
  solution.x = x;
  return solution;
}

Solution least_squares(const SplitMatrix& a, const Dims& shape, const Array& b,
                       const LstsqOptions& options) {
  const Space range = space_of("lstsq", b, &a);
  MatrixOperator forward(a);
  MatrixOperator adjoint(a.transposed(true));
  return least_squares(forward, adjoint, range, a.block().shape(1), b, options,
                       [&](const Space& /*domain*/) {
                         return column_scales(adjoint.matrix(), shape[1] > shape[0], options.damp);
                       });
}

}  // namespace
}  // namespace solving

Solution lstsq(const SparseMatrix& a, const Array& b, const LstsqOptions& options) {
  return solving::least_squares(a, a.shape(), b, options);
}

Solution lstsq(const distributed::Matrix& a, const Array& b, const LstsqOptions& options) {
  using detail::DistributedAccess;
  return together(DistributedAccess::ranks(a), [&] {
    return solving::least_squares(DistributedAccess::agreed_split("lstsq", a), a.shape(), b,
                                  options);
  });
}

Solution lstsq(LinearFunction a, LinearFunction adjoint, i64 columns, const Array& b,
               const LstsqOptions& options) {
  using namespace solving;
  if (columns < 0) fail("lstsq: the matrix cannot have {} columns", columns);
  FunctionOperator forward(std::move(a));
  FunctionOperator backward(std::move(adjoint));
  const Space range = space_of("lstsq", b, nullptr);
  return least_squares(forward, backward, range, columns, b, options, [&](const Space& domain) {
    return common_scale(forward, range, domain, options.damp);
  });
}

}  // namespace sennit
