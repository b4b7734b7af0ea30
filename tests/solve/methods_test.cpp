// Each method and preconditioner, against systems whose answers are known in closed form.
#include <numbers>

#include "cli/workloads.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

constexpr std::array every_method{Method::cg, Method::minres, Method::bicgstab, Method::gmres};

class Methods : public OnTarget {
 protected:
  static constexpr i64 side = 24;

  static double distance(const Expr& x, const Expr& y) { return max(abs(x - y)).item<double>(); }

  const SparseMatrix a = cli::grid_laplacian(side).to(target());
  const Array wanted = sin(arange(0, side* side, 1, float64, target()));
  const Array b = matmul(a, wanted);
};
SENNIT_INSTANTIATE(Methods, device_targets);

TEST_P(Methods, GainFromEachPreconditioner) {
  for (const Method method : every_method) {
    if (!is_fast() && method != Method::cg) continue;
    const auto iterations = [&](const PreconditionerChoice& choice) {
      const Solution solution =
          solve(a, b, {.method = method, .preconditioner = choice, .rtol = 1e-10});
      EXPECT_TRUE(solution.converged) << to_string(method);
      EXPECT_LT(distance(solution.x, wanted), 1e-7) << to_string(method);
      return solution.iterations;
    };
    const i64 plain = iterations(Preconditioner::none);
    EXPECT_LT(iterations(BlockJacobi{8}), plain) << to_string(method);
    EXPECT_LT(iterations(Chebyshev{}), plain) << to_string(method);
    EXPECT_LT(iterations(Ilu{}), plain * 3 / 4) << to_string(method);
    EXPECT_LE(iterations(Multigrid{}), 16) << to_string(method);
  }
}

TEST_P(Methods, MultigridKeepsItsLevelsForNewValues) {
  Solver solver(a, {.preconditioner = Multigrid{}});
  const std::string levels = solver.describe();
  EXPECT_THAT(levels, HasSubstr("2 levels"));
  const i64 iterations = solver.solve(b).iterations;
  solver.update_values(a.data() * 4);
  const Solution solution = solver.solve(b);
  EXPECT_EQ(solver.describe(), levels);
  EXPECT_EQ(solution.iterations, iterations);
  EXPECT_LT(distance(solution.x, wanted / 4), 1e-6);
}

TEST_P(Methods, SampleOfAMultigridCycle) {
  const Solution solution = solve(a, b, {.preconditioner = Multigrid{}, .maxiter = 1});
  EXPECT_LT(solution.residual, 0.1);
}

TEST_P(Methods, FitLeastSquares) {
  const SparseMatrix g = csr(values({1., 0., 0., 2., 1., 1.}).reshape({3, 2}));
  const Array given = values({1., 2., 3.});
  EXPECT_LT(distance(lstsq(g, given).x, values({13., 10.}) / 9), 1e-12);
  const Solution damped = lstsq(g, given, {.damp = 1, .x0 = values({5., 5.})});
  EXPECT_TRUE(damped.converged);
  EXPECT_LT(distance(damped.x, 1), 1e-12);
}

TEST_P(Methods, FindTheModesOfAMembrane) {
  if (!is_fast()) GTEST_SKIP() << "it takes many kernels, which the Python tests compile";
  const auto wave = [](int k) { return 2 - 2 * std::cos(std::numbers::pi * k / (side + 1)); };
  const Eigenpairs pairs = eigsh(a, 4, {.preconditioner = Multigrid{}});
  EXPECT_TRUE(pairs.converged);
  const double twice = wave(1) + wave(2);
  EXPECT_LT(distance(pairs.values, values({2 * wave(1), twice, twice, 2 * wave(2)})), 1e-12);
  EXPECT_LT(distance(matmul(a, pairs.vectors), pairs.vectors * pairs.values), 1e-8);
  EXPECT_REFUSED(ValueError, eigsh(a, 0), "k must be from 1 to 500");
}

}  // namespace
}  // namespace sennit::testing
