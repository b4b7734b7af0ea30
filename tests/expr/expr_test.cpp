// Expressions from C++, and the paths that only large arrays take. The functions' values are tested
// against NumPy, from Python.
#include "cpu/threads.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Expressions, all_targets);

static_assert(!std::is_assignable_v<Array, Expr>, "a[0] = x + y must not rebind a temporary");
static_assert(!std::is_convertible_v<Expr, Output>, "writing to it would change a temporary");

TEST(Expression, GrowsWhenUpdatedAndHasViews) {
  const Array x = asarray({1., 2., 3., 4.});
  Expr total = x * 0;
  for (int i = 0; i < 3; ++i) total += x;
  EXPECT_THAT(reals(total.reshape({2, 2}).permute({1, 0})[0]), ElementsAre(3, 9));
  EXPECT_EQ(sum(total.reshape({2, 2}), {.axis = {0, 1}}).item<double>(), 30);
  EXPECT_THAT(reals(x), ElementsAre(1, 2, 3, 4));
}

TEST_P(Expressions, KeepTheirOperandsAndReadThemWhenRun) {
  const Array x = values({1., 2.});
  const Expr distance = sqrt(sum(square(x - values({4., 6.}))));
  EXPECT_EQ(distance.item<double>(), 5);
  x.slice(0, {1}) += 4;
  EXPECT_EQ(distance.item<double>(), 3);
  EXPECT_EQ((0.5 * values({1.F})).dtype(), float32);
}

/// Checks a transposed, a broadcast and a shifted operand, and sums each way.
void check_layouts(const Device& device, i64 rows, i64 columns) {
  Random random = seeded(1);
  const auto bytes = [&](const Dims& shape) {
    return random_bytes(random, product(shape)).reshape(shape);
  };
  const Array a = copy(bytes({columns, rows}), {.dtype = float32});
  const Array b = bytes({rows, columns + 1});
  const Array c = copy(bytes({columns}), {.dtype = float16});
  const Array dense = a.to(device).T() * 2 + b.to(device).slice(1, {1}) - c.to(device);
  const std::vector<Array> sums =
      evaluate({sum(dense, {.axis = 0}), sum(dense, {.axis = 1}), max(dense)});

  const std::array parts{reals(a.T()), reals(b.slice(1, {1})), reals(c)};
  std::vector<double> expected;
  std::vector<double> down(columns);
  std::vector<double> along(rows);
  for (i64 i = 0; i < rows * columns; ++i) {
    expected.push_back(parts[0][i] * 2 + parts[1][i] - parts[2][i % columns]);
    down[i % columns] += expected.back();
    along[i / columns] += expected.back();
  }
  EXPECT_TRUE(reals(dense) == expected);
  EXPECT_EQ(reals(sums[0]), down);
  EXPECT_EQ(reals(sums[1]), along);
  EXPECT_EQ(sums[2].item<double>(), std::ranges::max(expected));
}

TEST_P(Expressions, OnTheLargeArraysPaths) {
  treat_as_large();
  for (const auto& [rows, columns] : {std::pair(1100, 300), {20, 9000}, {9000, 4}})
    check_layouts(target(), rows, columns);
}

TEST_P(Expressions, SampleOfShiftedRowsAndShortSums) {
  Random random = seeded(2);
  for (const i64 columns : {1101, 1104}) {
    const Array host = copy(random_bytes(random, 3 * columns), {.dtype = float32});
    const Array x = host.to(target()).reshape({3, columns});
    const std::vector<double> all = reals(host);
    std::vector<double> steps;
    for (i64 i = 0; i < 3 * columns; ++i) {
      if (i % columns >= 2) steps.push_back(all[i] - all[i - 2] + all[i - i % columns]);
    }
    EXPECT_EQ(reals(x.slice(1, {2}) - x.slice(1, {0, -2}) + x.slice(1, {0, 1})), steps);

    const i64 length = columns % 2 == 0 ? 6 : 3;
    std::vector<double> sums(all.size() / length);
    for (std::size_t i = 0; i < all.size(); ++i) sums[i / length] += all[i];
    EXPECT_EQ(reals(sum(x.reshape({-1, length}), {.axis = 1})), sums);
  }
}

TEST_P(Expressions, SampleOfShortRowsThatLieEndToEnd) {
  treat_as_large();
  Random random = seeded(3);
  for (const auto& [length, type] : {std::pair(3, uint8), {21, float32}}) {
    const i64 rows = 2100 / length + 1;
    const Array host = copy(random_bytes(random, rows * length), {.dtype = type});
    const Array x = host.to(target()).reshape({rows, length});
    const Expr top = max(x, {.axis = 1, .keepdims = true});
    const std::vector<Array> found = evaluate({top - x, top});
    std::vector<double> gaps = reals(host);
    std::vector<double> tops;
    for (auto row = gaps.begin(); row != gaps.end(); row += length) {
      tops.push_back(*std::max_element(row, row + length));
      std::for_each(row, row + length, [&](double& each) { each = tops.back() - each; });
    }
    EXPECT_EQ(reals(found[0]), gaps);
    EXPECT_EQ(reals(found[1]), tops);
  }
}

TEST_P(Expressions, SampleOfSumsOverAllPairs) {
  treat_as_large();
  Random random = seeded(4);
  const Array many = copy(random_bytes(random, 1100), {.dtype = float32});
  const Array few = copy(random_bytes(random, 38), {.dtype = float32});
  std::vector<double> expected = reals(many);
  const std::vector<double> others = reals(few);
  for (double& each : expected) {
    const double own = std::exchange(each, 0);
    for (const double other : others) each += std::abs(own - other);
  }
  const Array a = many.to(target());
  const Array b = few.to(target());
  EXPECT_EQ(reals(sum(abs(a.reshape({-1, 1}) - b), {.axis = 1})), expected);
  EXPECT_EQ(reals(sum(abs(a - b.reshape({-1, 1})), {.axis = 0})), expected);
}

TEST_P(Expressions, ChainArithmeticEitherWayRound) {
  const auto chains = []<class T>(const T& a, const T& b, const T& c) {
    return std::vector<T>{a * b + c, c - a * c, b * c - a,   (a + b) * c, c - (b + c),
                          a + c + b, a - b - c, a - (b - c), (c - a) * b, b * b * a};
  };
  for (const DType type : {float32, float64}) {
    const auto operand = [&](int value) { return Expr(full({40}, value, type, target())); };
    const std::vector<Array> results = evaluate(chains(operand(2), operand(7), operand(19)));
    const std::vector<double> expected = chains(2., 7., 19.);
    for (std::size_t i = 0; i < results.size(); ++i)
      EXPECT_EQ(reals(results[i]), std::vector(40, expected[i])) << i;
  }
}

TEST_P(Expressions, ChooseInPlaceByOneCondition) {
  for (const double swaps : {0, 1}) {
    const Array a = full({64}, 2, float32, target());
    const Array b = full({64}, 7, float32, target());
    const Array sum_out = empty({}, float32, target());
    const Expr condition = values({swaps}) > 0;
    evaluate({where(condition, b, a), where(condition, a, b), sum(where(condition, a * b, 1) + a)},
             {a, b, sum_out});
    EXPECT_EQ(reals(a), std::vector(64, swaps > 0 ? 7. : 2.));
    EXPECT_EQ(reals(b), std::vector(64, swaps > 0 ? 2. : 7.));
    EXPECT_EQ(sum_out.item<double>(), 64 * (swaps > 0 ? 16 : 3));
  }
}

TEST_P(Expressions, WithFewGroupsAndWideIndices) {
  treat_as_large();
  shrink_grid_and_widen_indices();
  check_layouts(target(), 300, 1100);
}

TEST_P(Expressions, Sample) {
  treat_as_large();
  check_layouts(target(), 70, 52);
}

TEST_P(Expressions, SumAccuratelyAndRepeatably) {
  const i64 count = is_fast() ? 1'000'000'000 : 50'000'000;
  EXPECT_EQ(sum(broadcast_to(values({1.F}), {count})).item<double>(), count);

  treat_as_large();
  const Array x = random::uniform({3000, 1000}, 1, float32, target());
  const auto sums = [&] {
    return concat(evaluate({sum(exp(x), {.axis = 0}), sum(x.reshape({1, -1}), {.axis = 1})}));
  };
  const Array first = sums();
  long double exact = 0;
  for (const double value : reals(x)) exact += value;
  EXPECT_NEAR(first[-1].item<double>(), exact, exact * 0x1p-22);
  const int threads = cpu::thread_count();
  for (const int other : {1, 3, 7}) {
    cpu::set_thread_count(other);
    EXPECT_TRUE(same_bytes(sums(), first));
  }
  cpu::set_thread_count(threads);
}

TEST(Expression, HasALimitedDepth) {
  Expr x = ones({1}, float64, Device());
  for (int i = 0; i < 9990; ++i) x = x + 1;
  EXPECT_EQ(x.item<double>(), 9991);
  EXPECT_REFUSED(ValueError, for (int i = 0; i < 20; ++i) x = x + 1, "may nest 10000 steps deep");
}

}  // namespace
}  // namespace sennit::testing
