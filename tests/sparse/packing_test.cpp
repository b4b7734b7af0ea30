// Each path of the packed formats: its products, its size, and the way back to CSR.
#include "gpu/gpu.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class Packing : public OnTarget {
 protected:
  static void expect_lossless(const SparseMatrix& packed, const SparseMatrix& plain) {
    const Csr actual = packed.to_csr();
    const Csr expected = plain.to_csr();
    EXPECT_TRUE(same_bytes(actual.data, expected.data));
    EXPECT_EQ(actual.indices.to_vector<i64>(), expected.indices.to_vector<i64>());
    EXPECT_EQ(actual.indptr.to_vector<i64>(), expected.indptr.to_vector<i64>());
  }

  SparseMatrix check(const std::vector<i64>& lengths, i64 columns, i64 reach = max_bytes,
                     DType type = float32) {
    Csr rows = random_rows(random, lengths, columns, type, reach);
    const SparseMatrix plain = csr(rows, {std::ssize(lengths), columns});
    SparseMatrix packed = plain.to(target()).optimize();
    for (int pass = 0; pass < 2; ++pass) {
      for (const Op op : {Op::plain, Op::transposed}) {
        const SparseMatrix a = apply(op, packed);
        const Array x = random_values(random, {a.shape(1)}, type);
        EXPECT_TRUE(is_product(matmul(a, x.to(target())), rows, op, x, {}));
        expect_lossless(a, apply(op, plain));
      }
      rows.data = random_values(random, rows.data.shape(), type);
      plain.update_values(rows.data);
      packed.update_values(rows.data.to(target()));
    }
    return packed;
  }

  Random random{1};
};

SENNIT_INSTANTIATE(Packing, device_targets);

TEST_P(Packing, TakesRowsOfEveryShortLength) {
  for (const i64 length : {0, 1, 2, 3, 4, 7, 8, 9, 27}) check(std::vector<i64>(2501, length), 900);
}

TEST_P(Packing, TakesRowsAroundABlocksCapacity) {
  check({255, 256, 257, 1, 2039, 2040, 0, 2041, 2048, 3, 16'383, 16'384, 16'385, 0, 40'000}, 900);
}

TEST_P(Packing, TakesDiagonals) {
  if (target() == Device()) treat_as_large();
  for (const DType type : {float32, float64, complex64}) {
    const Array dense = zeros({300, 400}, type, Device());
    for (const i64 column : {0, 1, 7, 100}) {
      copy(random_values(random, {300}, type),
           dense.reshape({-1}).slice(0, {column, std::nullopt, 401}));
    }
    copy(ones({}, type, Device()), dense[{37, 250}]);
    const SparseMatrix plain = csr(dense);
    const Array x = random_values(random, {400}, type);
    EXPECT_TRUE(is_product(matmul(plain.to(target()).optimize(), x.to(target())), plain.to_csr(),
                           Op::plain, x, {}));
  }
}

TEST_P(Packing, TakesAnyNumberOfEntries) {
  for (const i64 entries : {1, 5, 8, 255, 256, 263, 517}) check({entries}, 9, max_bytes, float16);
}

TEST_P(Packing, NarrowsColumnsBlockByBlock) {
  const std::vector<i64> lengths(5000, 12);
  EXPECT_LT(check(lengths, 100'000, 500).nbytes(), 60'000 * 7);
  const SparseMatrix scattered = check(lengths, 200'000);
  EXPECT_THAT(scattered.describe(), HasSubstr(", 0 of"));
  EXPECT_LT(scattered.nbytes(), 1.2 * (60'000 * 8 + 5001 * 4));
  for (int i = 0; i < 3; ++i) check(random_lengths(random, 50'000), 200'000, 15'000);
}

TEST_P(Packing, KeepsColumnsPastTwoBillion) {
  for (const i64 columns : {i64{1} << 31, i64{1} << 48}) {
    const SparseMatrix plain =
        csr(Csr{asarray({1.F, 2.F, 3.F}), asarray<i64>({columns - 1, 0, columns / 3}),
                asarray({0, 2, 3})},
            {2, columns});
    const SparseMatrix packed = plain.to(target()).optimize();
    expect_lossless(packed, plain);
    if (target() == Device()) continue;
    const Array x = broadcast_to(values({2.F}), {columns});
    EXPECT_THAT(reals(matmul(packed, x)), ElementsAre(6, 6));
  }
}

TEST_P(Packing, FitsLittleSharedMemory) {
  if (target() != Device()) gpu::gpu_of(target()).driver().limits.shared_bytes = 32 * KiB;
  check(random_lengths(random, 20'000), 5000, max_bytes, float64);
}

TEST_P(Packing, OwnsItsValues) {
  const Csr arrays{values({1., 2.}), values({1, 0}), values({0, 1, 2})};
  const SparseMatrix packed = csr(arrays, {2, 2}, {.copy = false}).T().optimize();
  copy(values({7., 7.}), arrays.data);
  EXPECT_THAT(reals(packed.to_dense()), ElementsAre(0, 2, 1, 0));
  packed.optimize().update_values(arrays.data);
  EXPECT_THAT(reals(packed.to_dense()), ElementsAre(0, 2, 1, 0));
}

}  // namespace
}  // namespace sennit::testing
