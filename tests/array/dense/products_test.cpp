// Dense products on every instruction set and device, against sums of element-wise products.
#include "cpu/threads.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Dense, all_targets);

struct Size {
  i64 batch;
  i64 rows;
  i64 depth;
  i64 columns;
};

/// Whole numbers from -2 to 2, whose sums are exact in any order.
Array whole_numbers(Random& random, const Dims& shape) {
  return astype(round(2 * random_values(random, shape, float32)), int64);
}

void check_product(Random& random, const Device& device, DType type, const Size& size,
                   bool column_major) {
  const Array a = whole_numbers(random, {size.batch, size.rows, size.depth});
  const Array b = whole_numbers(random, {size.batch, size.depth, size.columns});
  const Array old = whole_numbers(random, {size.batch, size.rows, size.columns});
  const Array expected = 2 * sum(expand_dims(a, 3) * expand_dims(b, 1), {.axis = 2}) - old;
  const auto placed = [&](const Array& array, Order order) {
    return copy(array, empty(array.shape(), type, device, order));
  };
  const Array out = placed(old, Order::c);
  const Array left =
      column_major ? matrix_transpose(placed(matrix_transpose(a), Order::c)) : placed(a, Order::c);
  matmul(left, placed(b, Order::c), out, {.alpha = 2, .beta = -1});
  EXPECT_EQ(reals(out), reals(expected))
      << to_string(type) << " " << to_string(a.shape()) << " " << to_string(b.shape());
}

TEST_P(Dense, EveryKernelAndItsEdges) {
  if (!is_fast()) GTEST_SKIP() << "the sample covers it";
  Random random = seeded(51);
  treat_as_large();
  const bool on_host = target() == Device();
  for (const Size size : {Size{1, 1, 300'001, 1},
                          {1, 203, 517, 3},
                          {2, 3000, 7, 5},
                          {1, 6, 40'000, 4},
                          {50, 3, 3, 3},
                          {9, 12, 20, 8},
                          {1, 67, 300, 45}}) {
    for (const DType type : {float32, int64, int32, float64}) {
      for (const bool column_major : {false, true})
        check_product(random, target(), type, size, column_major);
      if (!on_host) break;
    }
  }
}

TEST_P(Dense, SampleWithWideIndicesAndCutLaunches) {
  Random random = seeded(52);
  shrink_grid_and_widen_indices();
  for (const Size size : {Size{1, 9, 4100, 2}, {3, 2, 40, 1}, {1, 33, 20, 35}})
    check_product(random, target(), int32, size, false);
}

TEST(DenseOnCpu, SplitSumsHaveTheSameBitsForAnyNumberOfThreads) {
  Random random = seeded(53);
  const Array tall = random_values(random, {400'000, 4}, float32);
  const int threads = cpu::thread_count();
  cpu::set_thread_count(1);
  const Array alone = matmul(tall.T(), tall);
  cpu::set_thread_count(5);
  EXPECT_TRUE(same_bytes(matmul(tall.T(), tall), alone));
  cpu::set_thread_count(threads);
}

TEST(DenseOnCpu, TensordotTakesACountOrLists) {
  const Array a = arange(0, 4, 1, int32, Device()).reshape({2, 2});
  EXPECT_EQ(tensordot(a, a).item<int>(), 14);
  EXPECT_THAT(reals(tensordot(a, a, {.axes = {Dims{0}, Dims{0}}})), ElementsAre(4, 6, 6, 10));
  EXPECT_EQ(tensordot(a, a, {.axes = {{0, 1}, {1, 0}}}).item<int>(), 13);
}

}  // namespace
}  // namespace sennit::testing
