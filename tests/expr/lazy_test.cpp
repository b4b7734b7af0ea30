// Gathers, sorts and products as parts of an expression, and rows that stay on chip.
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Lazy, device_targets);

TEST_P(Lazy, ReadsItsOperandsEachTimeThatItRuns) {
  const Array x = values({3., 1., 2.});
  const Expr ranked = lazy::take(x, lazy::argsort(-x)) + lazy::pad(x[Slice{0, 2}], {{1, 0}});
  EXPECT_THAT(reals(ranked), ElementsAre(3, 5, 2));
  copy(values({0., 5., 7.}), x);
  EXPECT_THAT(reals(ranked), ElementsAre(7, 5, 5));
}

TEST_P(Lazy, SampleOfRowsWithAGather) {
  for (const i64 length : {5, 700}) {
    const Array x =
        astype(arange(0, 3 * length, 1, int32, target()).reshape({3, length}) % 7, float32);
    const auto centred = [](const Array& a) {
      const Expr turned = lazy::roll(a, {2}, {.axis = 1}) * a;
      return turned - max(turned, {.axis = 1, .keepdims = true}) +
             sum(a, {.axis = 1, .keepdims = true});
    };
    const Array expected = centred(x.to(Device()));
    EXPECT_EQ(reals(centred(x)), reals(expected));
  }
}

TEST(LazyProducts, TakeDenseAndSparseMatrices) {
  const Array a = asarray({1., 2., 0., 3.}, Device()).reshape({2, 2});
  const Expr x = a[0] + 1;
  EXPECT_THAT(reals(lazy::matmul(csr(a), lazy::matmul(a, x) - 1) * 2), ElementsAre(46, 48));
  EXPECT_THAT(reals(lazy::cumulative_sum(lazy::concat({x, -x}))), ElementsAre(2, 5, 3, 0));
  EXPECT_REFUSED(IndexError, evaluate({lazy::take(x, asarray({2}, Device()))}), "index 2");
}

}  // namespace
}  // namespace sennit::testing
