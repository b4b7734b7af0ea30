// Sparse algebra at the sizes that reach each of its paths, against maps of entries.
#include <map>

#include "cpu/threads.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

using EntryMap = std::map<std::pair<i64, i64>, double>;

EntryMap entries_of(const SparseMatrix& a) {
  const Coo parts = a.to_coo();
  const auto row = parts.row.to_vector<i64>();
  const auto col = parts.col.to_vector<i64>();
  const auto data = parts.data.to_vector<double>();
  EntryMap entries;
  for (std::size_t i = 0; i < data.size(); ++i) entries[{row[i], col[i]}] += data[i];
  return entries;
}

EntryMap product_of(const EntryMap& a, const EntryMap& b) {
  EntryMap product;
  for (const auto& [place, factor] : a) {
    for (auto term = b.lower_bound({place.second, 0});
         term != b.end() && term->first.first == place.second; ++term) {
      product[{place.first, term->first.second}] += factor * term->second;
    }
  }
  return product;
}

class SparseAlgebra : public OnTarget {
 protected:
  /// Unsorted rows with duplicates, on the CPU. Its values are whole, so that every sum is exact.
  SparseMatrix scrambled(const std::vector<i64>& lengths, i64 columns, i64 reach = max_bytes) {
    Csr rows = random_rows(random, lengths, columns, float64, reach);
    rows.data = round(rows.data * 4);
    return csr(rows, {std::ssize(lengths), columns});
  }

  static void expect_canonical(const SparseMatrix& actual, const EntryMap& expected) {
    const SparseMatrix host = actual.to(Device());
    EXPECT_TRUE(csr(host.to_csr(), host.shape()).has_canonical_format());
    EXPECT_TRUE(entries_of(host) == expected);
  }

  static void check_product(const SparseMatrix& a, const SparseMatrix& b) {
    const EntryMap expected = product_of(entries_of(a), entries_of(b));
    const SparseMatrix left = a.to(target());
    const SparseMatrix right = b.to(target());
    const SparseMatrix product = left * right;
    expect_canonical(product, expected);
    product.update_values(full({product.nnz()}, 7.0, float64, target()));
    expect_canonical(matmul(left, right, product), expected);
  }

  Random random = seeded(1);
};
SENNIT_INSTANTIATE(SparseAlgebra, all_targets);

TEST_P(SparseAlgebra, SortsTransposesAndMergesUnevenRows) {
  treat_as_large();
  const std::vector<i64> lengths = random_lengths(random, 30'000);
  for (const i64 columns : {50, 70'000}) {
    const SparseMatrix a = scrambled(lengths, columns);
    const SparseMatrix b = scrambled({lengths.rbegin(), lengths.rend()}, columns);
    EntryMap expected = entries_of(a);
    expect_canonical(a.to(target()).canonical(), expected);

    EntryMap turned;
    for (const auto& [place, value] : expected) turned[{place.second, place.first}] = value;
    expect_canonical(a.to(target()).T().canonical(), turned);
    const auto [data, row, col] = a.to_coo();
    expect_canonical(
        csr(Coo{data, col, row}, a.T().shape(), {.device = target(), .sum_duplicates = true}),
        turned);

    for (const auto& [place, value] : entries_of(b)) expected[place] -= value;
    expect_canonical(a.to(target()) - b.to(target()), expected);
  }
}

TEST_P(SparseAlgebra, TransposesSymmetricAndNearlySymmetricStructures) {
  const SparseMatrix a = scrambled(std::vector<i64>(2000, 5), 2000);
  const SparseMatrix symmetric = a + a.T() * 3;
  const auto one_more = csr(Coo{asarray({1.}), asarray({1001}), asarray({7})}, a.shape());
  for (const SparseMatrix& each : {symmetric, symmetric + one_more}) {
    EntryMap turned;
    for (const auto& [place, value] : entries_of(each)) turned[{place.second, place.first}] = value;
    expect_canonical(each.to(target()).T(), turned);
  }
}

TEST_P(SparseAlgebra, SortsColumnsThatLeaveNoRoomForTheirPositions) {
  Csr rows = scrambled({3, 70'000, 40}, 1 << 16).to_csr();
  rows.indices = astype(rows.indices, int64) << 32;
  const SparseMatrix a = csr(rows, {3, i64{1} << 48});
  expect_canonical(a.to(target()).canonical(), entries_of(a));
}

TEST_P(SparseAlgebra, MultipliesRowsOfEverySize) {
  treat_as_large();
  std::vector<i64> lengths;
  for (i64 length = 0; length < 700; length += 1 + length / 4)
    lengths.insert(lengths.end(), 3, length);
  std::vector<i64> short_rows(2000);
  for (i64& length : short_rows) length = between(random, 0, 16);
  check_product(scrambled(lengths, 2000), scrambled(short_rows, 70'000));
  check_product(scrambled(lengths, 2000), scrambled(short_rows, 1'000'000));
  check_product(scrambled(lengths, 2000), scrambled(short_rows, 2000, 30));
}

TEST_P(SparseAlgebra, MultipliesShortRows) {
  treat_as_large();
  const auto up_to = [&](i64 longest) {
    std::vector<i64> lengths(300);
    for (i64& length : lengths) length = between(random, longest > 12 ? longest / 2 : 0, longest);
    lengths[0] = lengths[150] = lengths[299] = 0;
    return lengths;
  };
  // A GPU gives such rows to a thread, and then to larger and larger teams.
  for (const i64 longest : {3, 8, 30, 250}) {
    check_product(scrambled(up_to(longest), 300), scrambled(up_to(12), 14));
    check_product(scrambled(up_to(longest), 300),
                  scrambled(up_to(longest > 8 ? 40 : 200), longest > 8 ? 60 : 5000));
  }
}

TEST_P(SparseAlgebra, MultipliesHugeRows) {
  // With so many entries, the columns are not renumbered, and span several of a GPU's windows.
  std::vector<i64> lengths(5000, 2);
  lengths.resize(5010, 40'000);
  lengths[7] = lengths[4000] = 20'000;
  const SparseMatrix hubs = scrambled(lengths, 450'000);
  const auto ones_at = [](const Array& row, const Array& col) {
    return csr(Coo{ones(row.shape(), float64, Device()), row, col}, {4, 5010});
  };
  check_product(sparse::hstack({scrambled({6000, 0, 3, 2500}, 5000), scrambled({0, 0, 0, 0}, 10)}) +
                    ones_at(asarray({2, 2, 3}), asarray({7, 4000, 7})),
                hubs);
}

TEST_P(SparseAlgebra, ExpandsTheTermsOfALongRowInBatches) {
  const SparseMatrix b = scrambled(std::vector<i64>(70'000, 24), 300).to(target());
  const Array x = round(random_values(random, {4, 70'000}, float64).to(target()) * 4);
  EXPECT_TRUE(all((csr(x) * b).to_dense() == x * b).item<bool>());
}

TEST_P(SparseAlgebra, ProductsRepeatTheirBits) {
  treat_as_large();
  std::vector<i64> lengths(3000, 9);
  lengths[5] = 4000;
  const SparseMatrix a =
      csr(random_rows(random, lengths, 3000, float64), {3000, 3000}).to(target());
  const SparseMatrix first = a * a;
  const int threads = cpu::thread_count();
  cpu::set_thread_count(threads + 3);
  EXPECT_TRUE(same_bytes((a * a).data(), first.data()));
  cpu::set_thread_count(threads);
}

TEST_P(SparseAlgebra, DividesManyRowsOnTheirDevice) {
  std::vector<i64> lengths = random_lengths(random, 300'000);
  lengths.insert(lengths.begin() + 9, 150'000, 0);
  lengths.insert(lengths.end(), 50'000, 3);
  lengths.insert(lengths.end(), {200'000, 0, 0});
  const SparseMatrix a = scrambled(lengths, 90'000, 5000);
  const Array x = round(random_values(random, {90'000}, float64) * 4);
  const SparseMatrix packed = a.to(target()).optimize();
  for (const SparseMatrix& form : {a.to(target()), packed})
    EXPECT_EQ(reals(form * x.to(target())), reals(a * x));
  EXPECT_TRUE(same_bytes(packed.indptr(), copy(a.indptr(), {.dtype = int32})));
  EXPECT_TRUE(same_bytes(packed.indices(), copy(a.indices(), {.dtype = int32})));
}

TEST_P(SparseAlgebra, TakesArraysThatStartPartWayThroughTheirMemory) {
  const Slice rest{1};
  const Csr views{values({9.0, 1.0, 2.0, 3.0})[rest], values({9, 0, 1, 1})[rest],
                  values({9, 0, 2, 3})[rest]};
  const SparseMatrix a = csr(views, {2, 2});
  EXPECT_THAT(reals((a * a + a.T() - a.optimize()).to_dense()), ElementsAre(1, 6, 2, 9));
  EXPECT_THAT(reals(submatrix(a, values({7, 1, 0})[rest]).to_dense()), ElementsAre(0, 3, 1, 2));
  EXPECT_THAT(reals(a.diagonal()), ElementsAre(1, 3));
}

TEST_P(SparseAlgebra, HasPythonsNames) {
  const SparseMatrix identity = sparse::eye(2, {}, 0, float64, target());
  const SparseMatrix a = sparse::diags({values({1.0, 2.0}), values({3.0})}, {0, 1});
  const auto dense = [](const SparseMatrix& matrix) { return reals(matrix.to_dense()); };
  EXPECT_THAT(dense(2 * a - identity / 2), ElementsAre(1.5, 6, 0, 3.5));
  EXPECT_THAT(dense(a.multiply(a.T()).multiply(values({10.0, 100.0}))), ElementsAre(10, 0, 0, 400));
  EXPECT_THAT(dense(submatrix(sparse::kron(identity, a), 2, Slice{2})), ElementsAre(1, 3));
  EXPECT_THAT(dense(sparse::triu(sparse::hstack({a, -a}), 2)),
              ElementsAre(0, 0, -1, -3, 0, 0, 0, -2));
  EXPECT_THAT(reals(sparse::block({{a, std::nullopt}, {a, identity}}).sum(0)),
              ElementsAre(2, 10, 1, 1));
  EXPECT_THAT(reals(elements_at(a, values({0, -1}), values({1}))), ElementsAre(3, 2));
  EXPECT_THAT(reals(values({1.0, 1.0}) * a), ElementsAre(1, 5));
}

}  // namespace
}  // namespace sennit::testing
