// Seeded random products, and real matrices, against the reference.
#include <fstream>

#include "cpu/threads.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class RandomProducts : public OnTarget {
 protected:
  static void check_product(Random& random, i64 entries, i64 width);
  static void check_many(u64 seed, int count, i64 entries);
};

SENNIT_INSTANTIATE(RandomProducts, matrix_targets);
SENNIT_SUITE(RealMatrices, matrix_targets);

constexpr DType value_types[] = {float16, bfloat16, float32, float64, complex64, complex128};

void RandomProducts::check_product(Random& random, i64 entries, i64 width) {
  const Device device = target();
  const DType type = value_types[random() % std::size(value_types)];
  const DType x_type = chance(random, 75)   ? type
                       : chance(random, 20) ? int16
                                            : value_types[random() % std::size(value_types)];
  const std::vector<i64> lengths = random_lengths(random, entries);
  const Dims shape{std::ssize(lengths),
                   between(random, 1, width <= 3 && chance(random, 50) ? 150'000 : 3000)};
  const Csr rows =
      random_rows(random, lengths, shape[1], type, chance(random, 50) ? 15'000 : max_bytes);
  const bool wide = chance(random, 20);
  const auto index = [&](const Array& a) {
    return copy(a, {.dtype = wide ? int64 : int32}).to(device);
  };
  const auto op = static_cast<Op>(chance(random, 60) ? 0 : between(random, 1, 2));
  const SparseMatrix a = apply(
      op, prepared(csr(Csr{rows.data.to(device), index(rows.indices), index(rows.indptr)}, shape)));

  const auto operand = [&](i64 length, DType element) {
    const Layout layout =
        random_layout(random, element, width == 0 ? Dims{length} : Dims{length, width}, 75);
    const Array buffer = random_bytes(random, layout.buffer_bytes);
    copy(random_values(random, layout.shape, element), layout.over(buffer));
    return std::pair(layout, buffer);
  };
  const auto [x_layout, x_buffer] = operand(a.shape(1), x_type);
  const auto [out_layout, old] = operand(a.shape(0), result_type(type, x_type));
  MatmulOptions options;
  if (chance(random, 50)) options = {.alpha = -1.5, .beta = 0.25};
  if (is_complex(out_layout.type) && chance(random, 50))
    options = {std::complex(0.5, 2.), std::complex(0., -1.)};

  const Array actual = copy(old).to(device);
  const Array result =
      matmul(a, x_layout.over(x_buffer.to(device)), out_layout.over(actual), options);
  SCOPED_TRACE(to_string(type) + to_string(a.shape()) + " times " + to_string(x_type) +
               to_string(x_layout.shape));
  const Array on_host = out_layout.over(actual.to(Device()));
  EXPECT_TRUE(
      is_product(on_host, rows, op, x_layout.over(x_buffer), out_layout.over(old), options));
  copy(on_host, out_layout.over(old));
  EXPECT_TRUE(same_bytes(actual, old)) << "bytes around the output changed";
}

void RandomProducts::check_many(u64 seed, int count, i64 entries) {
  constexpr i64 widths[] = {0, 1, 0, 2, 0, 3, 8, 0, 33, 70, 0, 136};
  Random random = seeded(seed);
  for (int i = 0; i < count && !::testing::Test::HasFailure(); ++i) {
    const i64 width = widths[(i + seed) % std::size(widths)];
    check_product(random, width > 8 ? entries / 8 : entries, width);
  }
}

TEST_P(RandomProducts, OfAllKinds) {
  treat_as_large();
  check_many(0, is_fast() ? 60 : 9, 30'000);
}

TEST_P(RandomProducts, WithFewGroupsAndWideIndices) {
  shrink_grid_and_widen_indices();
  check_many(5, is_fast() ? 18 : 3, 30'000);
}

TEST_P(RandomProducts, Sample) { check_many(4, 3, 12'000); }

TEST_P(RandomProducts, KeepInfinitiesOutOfNeighbouringRows) {
  treat_as_large();
  Random random = seeded(2);
  std::vector<i64> lengths(3000);
  for (i64& length : lengths) length = between(random, 0, 9);
  for (const DType type : {float16, float32, float64, complex128}) {
    const Csr rows = random_rows(random, lengths, 5000, type);
    copy(1, rows.data);
    const std::vector<i64> starts = rows.indptr.to_vector<i64>();
    std::vector<double> expected(lengths.begin(), lengths.end());
    for (std::size_t row = 0; row < lengths.size(); row += 3) {
      if (lengths[row] == 0) continue;
      expected[row] = std::numeric_limits<double>::infinity();
      copy(expected[row], rows.data[starts[row]]);
    }
    const SparseMatrix a = prepared(csr(rows, {std::ssize(lengths), 5000}));
    EXPECT_EQ(reals(real(matmul(a, ones({5000}, type, target())))), expected) << to_string(type);
  }
}

TEST_P(RandomProducts, OnStencilsWithFaults) {
  if (target() != Device()) GTEST_SKIP() << "only the CPU looks for stencils";
  treat_as_large();
  Random random = seeded(3);
  constexpr i64 rows = 3000;
  for (int i = 0; i < 24; ++i) {
    const i64 length = std::array{1, 2, 3, 5, 7, 27, 128, 129}[i % 8];
    std::vector<i64> offsets(length);
    for (i64& offset : offsets) offset = between(random, 0, 999);
    std::vector<i64> columns;
    std::vector<i64> starts{0};
    for (i64 row = 0; row < rows; ++row) {
      for (const i64 offset : offsets) columns.push_back(row + offset);
      if (chance(random, 1)) columns.back() = 0;
      if (chance(random, 1)) columns.pop_back();
      starts.push_back(std::ssize(columns));
    }
    const DType type = value_types[between(random, 1, 5)];
    const auto index = [&](const std::vector<i64>& values) {
      return copy(asarray(values, Device()), {.dtype = i % 3 == 0 ? int64 : int32});
    };
    const Csr arrays{random_values(random, {starts.back()}, type), index(columns), index(starts)};
    for (const Op op : {Op::plain, Op::conjugate_transposed}) {
      const SparseMatrix a = apply(op, prepared(csr(arrays, {rows, rows + 1000})));
      const Array x = random_values(random, {a.shape(1)}, type);
      EXPECT_TRUE(is_product(matmul(a, x), arrays, op, x, {}))
          << length << " of " << to_string(type);
    }
  }
}

TEST_P(RandomProducts, TransposedRepeatTheirBitsOnAnyNumberOfThreads) {
  if (target() != Device()) GTEST_SKIP() << "it is about the CPU's threads";
  treat_as_large();
  Random random = seeded(4);
  const SparseMatrix a = prepared(
      csr(random_rows(random, std::vector<i64>(9000, 30), 9000, float64, 2000), {9000, 9000}));
  const Array x = random_values(random, {9000}, float64);
  const Array first = matmul(a.T(), x);
  const int threads = cpu::thread_count();
  for (const int other : {1, 3, 7}) {
    cpu::set_thread_count(other);
    EXPECT_TRUE(same_bytes(matmul(a.T(), x), first));
  }
  cpu::set_thread_count(threads);
}

TEST_P(RandomProducts, WithAMillionEntryRowAndAMillionEmptyOnes) {
  Random random = seeded(1);
  std::vector<i64> lengths(1'000'002);
  lengths[1] = 1'000'000;
  lengths.back() = 3;
  const Csr rows = random_rows(random, lengths, 1000, float64);
  const Array x = random_values(random, {1000}, float64);
  const SparseMatrix a = prepared(csr(rows, {std::ssize(lengths), 1000}));
  EXPECT_TRUE(is_product(matmul(a, x.to(target())), rows, Op::plain, x, {}));
}

TEST_P(RandomProducts, WithOverTwoBillionEntries) {
  if (target() == Device() || !is_fast() || target().memory() < 60 * GiB)
    GTEST_SKIP() << "needs a large GPU";
  // Every row holds the same thousand columns, and ones for values but for the last entry.
  constexpr i64 length = 1000;
  constexpr i64 rows = (i64{1} << 31) / length + 5000;
  const Array columns = arange(0, length, 1, int32, target());
  const Csr arrays{ones({rows * length}, float16, target()),
                   copy(broadcast_to(columns, {rows, length})).reshape({-1}),
                   arange(0, rows * length + 1, length, int64, target())};
  copy(values({3.}), arrays.data.slice(0, {-1}));
  std::vector<double> expected(rows, 499'500);
  expected.back() += 2 * 999;
  EXPECT_TRUE(reals(matmul(prepared(csr(arrays, {rows, length})),
                           copy(columns, {.dtype = float32}))) == expected);
}

TEST_P(RealMatrices, LoadAndMultiply) {
  const auto data = test_data();
  if (!data) GTEST_SKIP() << "SENNIT_TEST_DATA is not set";
  std::ifstream manifest(*data / "matrices" / "MANIFEST.tsv");
  Random random = seeded(1);
  int count = 0;
  std::string line;
  for (std::getline(manifest, line); std::getline(manifest, line); ++count) {
    std::string file;
    Dims shape{0, 0};
    i64 entries = 0;
    std::istringstream(line) >> file >> shape[0] >> shape[1] >> entries;
    const SparseMatrix host = load_sparse(*data / "matrices" / file);
    EXPECT_EQ(host.shape(), shape) << file;
    EXPECT_EQ(host.nnz(), entries) << file;
    for (const Op op : {Op::plain, Op::conjugate_transposed}) {
      const SparseMatrix a = apply(op, prepared(host));
      const Array x = random_values(random, {a.shape(1)}, a.dtype());
      EXPECT_TRUE(is_product(matmul(a, x.to(target())), host.to_csr(), op, x, {})) << file;
    }
  }
  EXPECT_EQ(count, 19);
}

}  // namespace
}  // namespace sennit::testing
