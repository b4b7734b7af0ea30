// lstsq: the checks, the scaling, and the loop that recomputes the residual.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "solve/checks.hpp"
#include "solve/methods/lsmr.hpp"
#include "sparse/construct.hpp"

namespace sennit {
namespace solving {
namespace {

constexpr int most_idle_runs = 3;

void check_options(const LstsqOptions& options, const Space& domain, const Dims& shape) {
  check_limits("lstsq", options.rtol, options.maxiter);
  if (!(options.damp >= 0 && std::isfinite(options.damp)))
    fail("lstsq: damp must be finite, and zero or more, not {}", options.damp);
  if (!options.x0) return;
  check_vector("lstsq", "x0", *options.x0, shape, domain);
  check_convertible("lstsq", options.x0->dtype(), domain.type);
}

/// One over each column's norm. A wide matrix's columns all get the same factor, since any other
/// would change which of its many solutions is found.
Array column_scales(const SparseMatrix& adjoint, double damp) {
  const auto [pattern, values] = sparse::canonical_form(adjoint);
  const Expr sizes = abs(sparse::as_plain(values, sparse::working_type(values.dtype())));
  const Array unit =
      power_of_two_below(values.size() > 0 ? maximum(max(sizes), damp)
                                           : Expr(ones({}, sizes.dtype(), values.device())));
  const Array norms =
      hypot(sqrt(sparse::make_matrix({pattern, square(sizes / unit)}).sum(1)) * unit, damp);
  const Expr used = adjoint.shape(0) > adjoint.shape(1) && damp == 0
                        ? max(norms, {.keepdims = true})
                        : Expr(norms);
  return expand_dims(where(used > 0, 1 / used, 1), 1);
}

/// One step of the power method, which is within a small factor of the 2-norm.
double estimate_norm(const LeastSquaresSystem& system) {
  const Array v = random_vector(system.domain.with_columns(1), 0) * system.scales;
  const Array u = system.range.with_columns(1).vector();
  const Array back = empty_like(v);
  system.a.apply(v, u);
  system.adjoint.apply(u, back);
  const Expr length = hypot(vector_norm(u), system.damp * vector_norm(v));
  const auto norm =
      ratio(vector_norm((back + system.damp * system.damp * v) * system.scales), length)
          .item<double>();
  return norm > 0 ? norm : 1;
}

/// Runs LSMR from each recomputed residual that is still too large.
Solution iterate(const LeastSquaresSystem& system, const LstsqOptions& options) {
  const double rtol = options.rtol.value_or(system.domain.default_rtol());
  const i64 most = std::max<i64>(10 * std::min(system.range.rows, system.domain.rows), 100);
  Progress progress(system.domain.columns, options.maxiter.value_or(most), options.callback);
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

Solution least_squares(Operator& a, Operator& adjoint, const Space& range, i64 unknowns,
                       const Array& b, const LstsqOptions& options,
                       FunctionRef<Expr()> find_scales) {
  const Space domain{unknowns, range.columns, range.type, range.device};
  Dims shape = b.shape();
  shape[0] = unknowns;
  check_options(options, domain, shape);
  const Array x = zeros(shape, domain.type, domain.device);
  if (b.size() == 0 || unknowns == 0)
    return {x, true, SolveStatus::converged, 0, any(b != 0).item<bool>() ? 1.0 : 0.0};

  a.adapt(range);
  adjoint.adapt(domain);
  const Array given = copy(as_columns(b), range.vector());
  const Array sizes = max(abs(given), {.axis = 0});
  const Array unit = where(isfinite(sizes), power_of_two_below(sizes), 1);
  LeastSquaresSystem system{range,         domain,       a, adjoint,
                            find_scales(), options.damp, 1, copy(given / unit, given),
                            as_columns(x)};
  if (options.x0) copy(where(sizes > 0, as_columns(*options.x0) / unit, 0), system.x);
  system.norm = estimate_norm(system);
  Solution solution = iterate(system, options);
  system.x *= unit;
  solution.x = x;
  return solution;
}

}  // namespace
}  // namespace solving

Solution lstsq(const SparseMatrix& a, const Array& b, const LstsqOptions& options) {
  using namespace solving;
  const Space range = space_of("lstsq", b, &a);
  MatrixOperator forward(a);
  MatrixOperator adjoint(sparse::make_matrix(sparse::plain_form(a.H())));
  return least_squares(forward, adjoint, range, a.shape(1), b, options,
                       [&] { return column_scales(adjoint.matrix(), options.damp); });
}

Solution lstsq(LinearFunction a, LinearFunction adjoint, i64 columns, const Array& b,
               const LstsqOptions& options) {
  using namespace solving;
  if (columns < 0) fail("lstsq: the matrix cannot have {} columns", columns);
  FunctionOperator forward(std::move(a));
  FunctionOperator backward(std::move(adjoint));
  return least_squares(forward, backward, space_of("lstsq", b, nullptr), columns, b, options,
                       [] { return Expr(1); });
}

}  // namespace sennit
