// The solvers from C++, and what they ask of a device.
#include "cli/workloads.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Solvers, device_targets);

TEST_P(Solvers, AllocateNothingPerIteration) {
  const SparseMatrix a = cli::grid_laplacian(40).to(target()).optimize();
  const Array b = matmul(a, ones({1600}, float64, target()));
  for (const Method method : {Method::cg, Method::bicgstab, Method::gmres}) {
    i64 at_40 = 0;
    i64 at_end = 0;
    const auto count = [&](i64 iteration, double /*residual*/) {
      (iteration <= 40 ? at_40 : at_end) = target().state().allocations;
      return false;
    };
    const Solution solution = solve(a, b, {.method = method, .rtol = 1e-12, .callback = count});
    EXPECT_TRUE(solution.converged);
    EXPECT_NEAR(solution.x[777].item<double>(), 1, 1e-9);
    EXPECT_EQ(at_end, at_40) << to_string(method);
  }
}

TEST(Solver, TakesFunctions) {
  const Array diagonal = asarray({1., 2., 4.});
  const auto multiply = [&](const Array& x, const Array& out) { copy(diagonal * x, out); };
  const auto divide = [&](const Array& r, const Array& z) { copy(r / diagonal, z); };
  const Solution solution = solve(multiply, asarray({4., 4., 4.}), {.preconditioner = divide});
  EXPECT_THAT(reals(solution.x), ElementsAre(4, 2, 1));
  EXPECT_EQ(solution.iterations, 1);
  EXPECT_TRUE(solve(multiply, diagonal).converged);
  EXPECT_EQ(solve([](const Array&, const Array&) {}, diagonal).status, SolveStatus::not_finite);
  EXPECT_REFUSED(ValueError, solve(LinearFunction(), diagonal), "a function is empty");
}

}  // namespace
}  // namespace sennit::testing
