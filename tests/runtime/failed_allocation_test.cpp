// Fails each allocation of a job in turn. The job must then run again, with the same result.
#include <functional>

#include "cli/workloads.hpp"
#include "core/storage.hpp"
#include "gpu/gpu.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class FailedAllocations : public OnTarget {
 protected:
  void TearDown() override {
    target().state().failing_allocation = -1;
    OnTarget::TearDown();
  }

  /// `job` returns an array that sums up its results. Where kernels are slow, only some of its
  /// allocations are failed.
  static void fail_each(const std::function<Array()>& job) {
    detail::DeviceState& state = target().state();
    const std::vector<double> expected = reals(job());
    const i64 before = state.allocations;
    job();
    const i64 count = state.allocations - before;
    const i64 taken = bytes_in_use();
    i64 failures = 0;
    for (i64 step = 0; step < count; step += is_fast() ? 1 : ceil_div(count, 16)) {
      state.failing_allocation = state.allocations + step;
      try {
        // A step that is only an optimisation may be left out, and then the job succeeds.
        EXPECT_THAT(reals(job()), ::testing::Pointwise(::testing::DoubleNear(1e-6), expected));
      } catch (const MemoryError&) {
        ++failures;
      }
      state.failing_allocation = -1;
      if (step % 8 == 0) {
        ASSERT_EQ(reals(job()), expected) << "after failing allocation " << step;
      }
    }
    EXPECT_GT(failures, 0);
    EXPECT_EQ(reals(job()), expected);
    // The pool may serve a request with a block that is up to a quarter larger.
    EXPECT_LE(bytes_in_use(), taken + taken / 4);
  }

  /// On the CPU, LeakSanitizer looks for leaks instead.
  static i64 bytes_in_use() {
    if (target() == Device()) return 0;
    gpu::MemoryPool& pool = gpu::gpu_of(target()).pool();
    pool.restart_peak();
    return pool.restart_peak();
  }
};

SENNIT_INSTANTIATE(FailedAllocations, device_targets);

TEST_P(FailedAllocations, InSorts) {
  treat_as_large();
  const Array x = cli::random_array({30'000}, float32).to(target());
  fail_each([&] { return sort(x); });
  fail_each([&] { return argsort(x.reshape({3, -1})); });
  fail_each([&] { return top_k(x, 100).indices; });
  fail_each([&] { return unique_values(x); });
}

TEST_P(FailedAllocations, InSparseAlgebra) {
  treat_as_large();
  const SparseMatrix a = cli::uneven_matrix(5'000).to(target());
  const Array x = ones({a.shape(1)}, a.dtype(), target());
  fail_each([&] { return (a * a).data(); });
  fail_each([&] { return (a + a.T()).data(); });
  fail_each([&] { return csr(a.to_coo(), a.shape()).canonical().optimize() * x; });
}

TEST_P(FailedAllocations, InSettingUpAndUpdatingPreconditioners) {
  const SparseMatrix a = cli::grid_laplacian(30).to(target());
  const Array b = a * ones({900}, float64, target());
  for (const Preconditioner choice : {Preconditioner::multigrid, Preconditioner::ilu}) {
    fail_each([&] { return solve(a, b, {.preconditioner = choice, .rtol = 1e-10}).x; });
    Solver solver(a.optimize(), {.preconditioner = choice, .rtol = 1e-10});
    fail_each([&] {
      solver.update_values(a.data());
      return solver.solve(b).x;
    });
  }
}

}  // namespace
}  // namespace sennit::testing
