// Making and converting matrices, and products that have broken other libraries.
#include "cpu/threads.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class Matrices : public OnTarget {
 protected:
  static SparseMatrix make(const Dims& shape, std::initializer_list<double> data,
                           std::initializer_list<int> indices, std::initializer_list<int> indptr) {
    return prepared(csr(Csr{asarray(data), asarray(indices), asarray(indptr)}, shape));
  }
};

SENNIT_INSTANTIATE(Matrices, matrix_targets);

TEST_P(Matrices, ApplyAlphaAndBetaOnce) {
  EXPECT_THAT(reals(matmul(make({2, 2}, {2, 3}, {0, 1}, {0, 1, 2}), values({1., 1.}),
                           values<double>({NAN, INFINITY}))),
              ElementsAre(2, 3));
  EXPECT_THAT(
      reals(matmul(make({1, 1}, {2}, {0}, {0, 1}), values({3.}), values({10.}), {.beta = 0.5})),
      ElementsAre(11));
  EXPECT_THAT(reals(matmul(make({2, 0}, {}, {}, {0, 0, 0}), empty({0}, float64, target()),
                           values({7., 7.}), {.beta = 2})),
              ElementsAre(14, 14));
}

TEST_P(Matrices, TakeAnyValidStructure) {
  EXPECT_THAT(reals(matmul(make({4, 2}, {5}, {1}, {0, 0, 1, 1, 1}), values({1., 2.}),
                           values({9., 9., 9., 9.}))),
              ElementsAre(0, 10, 0, 0));
  EXPECT_THAT(reals(matmul(make({1, 3}, {1, 2, 3}, {2, 0, 2}, {0, 3}), values({1., 10., 100.}))),
              ElementsAre(402));
  const SparseMatrix offset =
      csr(Csr{values({100., 1., 2.}).slice(0, {1}), values({9, 0, 1}).slice(0, {1}),
              values({9, 0, 1, 2}).slice(0, {1})},
          {2, 2}, {.copy = false});
  EXPECT_THAT(reals(matmul(prepared(offset), values({1., 1.}))), ElementsAre(1, 2));
  EXPECT_EQ(matmul(make({0, 2}, {}, {}, {0}), values({1., 1.})).shape(), Dims{0});
}

TEST_P(Matrices, SampleOfNearlyDenseRowsTimesSeveralColumns) {
  treat_as_large();
  Random random = seeded(1);
  const Csr arrays =
      random_rows(random, {0, 700, 64, 0, 0, 4500, 1024, 2040, 1, 900, 0}, 300, float32);
  const SparseMatrix a = prepared(csr(arrays, {11, 300}));
  for (const i64 columns : {9, 40}) {
    const Array x = random_values(random, {300, columns}, float32);
    const Array old = random_values(random, {11, columns}, float32);
    const Array out = copy(old).to(target());
    matmul(a, x.to(target()), out, {.beta = 2});
    EXPECT_TRUE(is_product(out, arrays, Op::plain, x, old, {.beta = 2}));
  }
}

TEST_P(Matrices, MultiplyOnlyWhatIsStored) {
  const Array x = values<double>({INFINITY, 1});
  EXPECT_THAT(reals(matmul(make({2, 2}, {1, 1, 2}, {0, 1, 1}, {0, 2, 3}), x)),
              ElementsAre(HUGE_VAL, 2));
  EXPECT_TRUE(std::isnan(matmul(make({1, 2}, {0}, {0}, {0, 1}), x).item<double>()));
}

TEST_P(Matrices, TakeAnyDenseLayout) {
  const SparseMatrix diagonal = make({2, 2}, {1, 2}, {0, 1}, {0, 1, 2});
  EXPECT_THAT(reals(matmul(diagonal, values({1., 3., 2., 4.}).reshape({2, 2}).T())),
              ElementsAre(1, 2, 6, 8));
  const Array wide = matmul(make({1, 1}, {2}, {0}, {0, 1}),
                            ones({1, is_fast() ? 1048561 : 70001}, float64, target()));
  EXPECT_THAT(reals(wide), ::testing::Each(2));
  const Array x = values({1., 2.});
  EXPECT_THAT(reals(matmul(make({2, 2}, {1, 1}, {1, 0}, {0, 1, 2}), x, x, {.beta = 10})),
              ElementsAre(12, 21));
}

TEST_P(Matrices, GiveTheSameBitsEveryTime) {
  Random random(1);
  Csr rows = random_rows(random, {100'000}, 5000, float32);
  for (float& value : std::span(rows.data.data<float>(), 100'000))
    value = std::ldexp(value, static_cast<int>(between(random, -20, 20)));
  const SparseMatrix a = prepared(csr(rows, {1, 5000}));
  const Array x = random_values(random, {5000}, float32).to(target());
  const Array first = matmul(a, x);
  const int threads = cpu::thread_count();
  for (int run = 0; run < 50; ++run) {
    cpu::set_thread_count(1 + run % 7);
    EXPECT_TRUE(same_bytes(matmul(a, x), first));
  }
  cpu::set_thread_count(threads);
}

TEST_P(Matrices, ConvertBothWays) {
  const Array dense = values({0., 2., 0., 3., 0., 4.}).reshape({2, 3});
  const SparseMatrix a = prepared(csr(dense));
  EXPECT_EQ(a.device(), target());
  EXPECT_THAT(reals(a.to_csr().indptr), ElementsAre(0, 1, 3));
  EXPECT_THAT(reals(a.T().to_csr().data), ElementsAre(3, 2, 4));
  EXPECT_THAT(reals(a.to_coo().row), ElementsAre(0, 1, 1));
  EXPECT_EQ(reals(a.T().to(Device()).to_dense()), reals(dense.T()));
  const SparseMatrix z = prepared(csr(values({std::complex(1., 2.), {}}).reshape({1, 2})));
  EXPECT_THAT(reals(z.H().to_dense().view(float64)), ElementsAre(1, -2, 0, 0));
  EXPECT_EQ(csr(asarray({1, 2}).reshape({1, 2})).dtype(), float64);
}

TEST_P(Matrices, UpdateValuesInTheOrderGiven) {
  const SparseMatrix a =
      prepared(csr(Coo{values({1., 2., 3.}), values({1, 0, 1}), values({0, 1, 0})}, {2, 2}));
  const SparseMatrix transposed = a.T();
  EXPECT_THAT(reals(matmul(transposed, values({1., 10.}))), ElementsAre(40, 2));
  a.update_values(values({5., 6., 7.}));
  EXPECT_THAT(reals(a.to_dense()), ElementsAre(0, 6, 12, 0));
  EXPECT_THAT(reals(matmul(transposed, values({1., 10.}))), ElementsAre(120, 6));
  const SparseMatrix moved = a.to(Device());
  moved.update_values(asarray({1., 0., 1.}));
  EXPECT_THAT(reals(moved.to_dense()), ElementsAre(0, 0, 2, 0));
  EXPECT_EQ(moved.is_optimized(), GetParam().optimized);
  EXPECT_REFUSED(ValueError, a.update_values(values({1.})), "the matrix has 3 entries");
}

TEST_P(Matrices, ShareTheCallersValuesAsAsked) {
  const Csr arrays{values({1., 2.}), values({1, 0}), values({0, 1, 2})};
  const SparseMatrix in_place = csr(arrays, {2, 2}, {.copy = false});
  const SparseMatrix copied = csr(arrays, {2, 2}, {.copy = true});
  const Array x = values({1., 1.});
  EXPECT_THAT(reals(matmul(in_place.T(), x)), ElementsAre(2, 1));
  copy(values({3., 4.}), arrays.data);
  EXPECT_THAT(reals(matmul(in_place.T(), x)), ElementsAre(4, 3));
  EXPECT_THAT(reals(matmul(copied, x)), ElementsAre(1, 2));
  csr(arrays, {2, 2}).update_values(x);
  EXPECT_THAT(reals(arrays.data), ElementsAre(3, 4));
  EXPECT_REFUSED(ValueError, csr(arrays, {2, 2}, {.dtype = float32, .copy = false}),
                 "cannot be read in place");
}

TEST_P(Matrices, RefuseBadStructureAndOperands) {
  EXPECT_REFUSED(ValueError, make({4, 2}, {1}, {0}, {0, 1}),
                 "4 rows need an indptr of length 5, not 2");
  EXPECT_REFUSED(ValueError, make({1, 2}, {1, 1}, {0, 2}, {0, 2}),
                 "entry 1 has column 2, but there are 2 columns");
  EXPECT_REFUSED(ValueError, make({3, 2}, {1, 1}, {0, 1}, {0, 2, 1, 2}),
                 "indptr falls from 2 to 1 at row 1");
  EXPECT_REFUSED(ValueError, make({1, 2}, {1, 1}, {0, 1}, {0, 1}),
                 "indptr ends at 1, but there are 2");
  EXPECT_REFUSED(ValueError, csr(Coo{values({1.}), values({-1}), values({0})}, {1, 1}),
                 "entry 0 has row -1");
  EXPECT_REFUSED(TypeError, csr(Coo{values({1.}), values({0.}), values({0})}, {1, 1}),
                 "row must hold integers");
  const SparseMatrix a = make({1, 2}, {1}, {0}, {0, 1});
  EXPECT_REFUSED(ValueError, matmul(a, values({1.})), "cannot multiply shape (1, 2) by shape (1,)");
  EXPECT_REFUSED(ValueError, matmul(a, values({1., 1.}), {.beta = 1}), "needs one");
  EXPECT_REFUSED(TypeError,
                 matmul(a, values({1., 1.}), values({1.}), {.alpha = std::complex(0., 1.)}),
                 "cannot convert complex128");
  if (target() != Device()) {
    EXPECT_REFUSED(ValueError, matmul(a, asarray({1., 1.})), "but x is on cpu");
  }
}

}  // namespace
}  // namespace sennit::testing
