// Scans, sorts and compactions on the paths that the Python tests do not reach: every instruction
// set, both of a GPU's techniques, cut launches, 64-bit places, and many threads.
#include <numeric>
#include <random>

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gpu/tile_kernels.hpp"
#include "primitives/sort.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

using Integers = std::vector<i64>;

class Ordered : public OnTarget {
 protected:
  void TearDown() override {
    primitives::forced_single_pass.reset();
    cpu::set_thread_count(threads_);
    OnTarget::TearDown();
  }

  /// Runs `check` with tiles that wait for each other, and then with separate launches that are cut
  /// and use 64-bit places. The CPU runs it on one thread and on five.
  static void each_way(FunctionRef<void()> check) {
    for (const bool single_pass : {true, false}) {
      SCOPED_TRACE(single_pass ? "first way" : "second way");
      primitives::forced_single_pass = single_pass;
      cpu::set_thread_count(single_pass ? 1 : 5);
      if (!single_pass) treat_as_large();
      if (!single_pass) shrink_grid_and_widen_indices();
      check();
    }
  }

  Integers draw(i64 count, i64 least, i64 greatest) {
    Integers drawn(count);
    for (i64& value : drawn) value = std::uniform_int_distribution(least, greatest)(engine_);
    return drawn;
  }

  static Array on_target(const Integers& integers, const Dims& shape, DType type) {
    return copy(asarray(integers), {.dtype = type}).reshape(shape).to(target());
  }

  void check_scan(const Dims& shape, DType type, bool include_initial) {
    const i64 length = shape[1];
    const i64 inner = shape[2];
    const Integers terms = draw(product(shape), -3, 4);
    Integers expected;
    for (i64 line = 0; line < shape[0]; ++line) {
      Integers sums(inner);
      if (include_initial) expected.insert(expected.end(), sums.begin(), sums.end());
      for (i64 i = 0; i < length * inner; ++i)
        expected.push_back(sums[i % inner] += terms[line * length * inner + i]);
    }
    const Array sums = primitives::scan(on_target(terms, shape, type), type,
                                        {.axis = 1, .include_initial = include_initial});
    EXPECT_TRUE(sums.to_vector<i64>() == expected) << to_string(shape);
  }

  /// The values are the positions, given to the sort unless `value_type` is left out.
  static void check_sort(const Integers& keys, i64 length, DType type,
                         std::optional<DType> value_type, const primitives::SortOrder& order = {}) {
    Integers places(keys.size());
    for (i64 i = 0; i < std::ssize(keys); ++i) places[i] = i % length;
    Integers expected = places;
    Integers expected_keys;
    for (i64 first = 0; first < std::ssize(keys); first += length) {
      const auto row = std::span(expected).subspan(first, length);
      std::ranges::stable_sort(row, [&](i64 a, i64 b) {
        return order.descending ? keys[first + a] > keys[first + b]
                                : keys[first + a] < keys[first + b];
      });
      for (const i64 place : row) expected_keys.push_back(keys[first + place]);
    }
    const Array ours = on_target(keys, {-1, length}, type);
    const auto sorted = value_type ? primitives::sort_pairs(
                                         ours, on_target(places, {-1, length}, *value_type), order)
                                   : primitives::sort_with_positions(ours, order, int32);
    EXPECT_TRUE(sorted.keys.to_vector<i64>() == expected_keys) << length;
    EXPECT_TRUE(real(sorted.values).to_vector<i64>() == expected) << length;
  }

  void check_compaction(i64 size, DType type, i64 greatest) {
    const Integers elements = draw(size, 0, greatest);
    Integers chosen;
    Integers rows;
    Integers starts;
    for (i64 i = 0; i < size; ++i) {
      if (elements[i] != 0) chosen.push_back(elements[i]);
      if (elements[i] != 0) rows.push_back(i / 7 % 11);
      if (i == 0 || elements[i] != elements[i - 1]) starts.push_back(i);
    }
    const Array x = on_target(elements, {size}, type);
    const auto nonzero = primitives::Compaction::of_nonzero(x);
    EXPECT_TRUE(nonzero.select(x).to_vector<i64>() == chosen);
    EXPECT_TRUE(nonzero.coordinates(7, 11).to_vector<i64>() == rows);
    EXPECT_TRUE(primitives::Compaction::of_run_starts(x).positions(int32).to_vector<i64>() ==
                starts);
  }

 private:
  std::mt19937_64 engine_{std::hash<std::string>()(setting("SENNIT_TEST_SEED"))};
  int threads_ = cpu::thread_count();
};

SENNIT_INSTANTIATE(Ordered, all_targets);

TEST_P(Ordered, ScansRestartAtEveryLine) {
  each_way([&] {
    for (const Dims& shape : {Dims{30000, 1, 1},
                              {9000, 3, 1},
                              {70, 1000, 1},
                              {5, 8192, 1},
                              {4, 8193, 1},
                              {3, 40001, 1},
                              {2, 9000, 3},
                              {30, 5, 70},
                              {1, 70, 1100}}) {
      if (is_fast()) check_scan(shape, float32, false);
      check_scan(shape, int64, true);
    }
    if (!is_fast()) return;
    check_scan({1, 100001, 1}, float32, false);
    check_scan({1, 100001, 1}, int64, true);
  });
}

TEST_P(Ordered, PairsKeepTheirOrder) {
  each_way([&] {
    for (const i64 length : {33, 1000, 9001, 20001}) {
      // The middle bytes are the same throughout, so their passes are skipped.
      Integers keys = draw(length * (length < 100 ? 37 : 2), -300, 300);
      for (i64& key : keys) key = key * (i64{1} << 54) + key % 3 * (i64{1} << 8) + (key & 5);
      check_sort(keys, length, int64, std::nullopt);
      check_sort(draw(length * 2, 0, 999), length, int64, std::nullopt,
                 {.descending = true, .key_bits = 10});
      std::ranges::sort(keys);
      check_sort(keys, length, int64, std::nullopt);
      if (!is_fast()) continue;
      for (const DType value_type : {uint16, float32, complex128})
        check_sort(draw(length * 3, -(1 << 20), 1 << 20), length, float32, value_type);
    }
  });
}

TEST_P(Ordered, KeysAloneAreSorted) {
  if (!is_fast()) GTEST_SKIP() << "the Python tests sort keys alone here";
  each_way([&] {
    for (const i64 greatest : {i64{1}, i64{1} << 20, i64{1} << 50}) {
      Integers keys = draw(50001, -greatest, greatest);
      const Array sorted = primitives::sort_keys(on_target(keys, {-1}, float64));
      std::ranges::sort(keys);
      EXPECT_TRUE(sorted.to_vector<i64>() == keys) << greatest;
    }
  });
}

TEST_P(Ordered, CompactionsKeepTheOrder) {
  each_way([&] {
    for (const DType type : {uint8, float16, float32, int64}) {
      if (!is_fast() && type != uint8) continue;
      for (const i64 size : {1, 64, 16384, 40001}) {
        for (const i64 greatest : {0, 1, 100}) check_compaction(size, type, greatest);
      }
    }
  });
}

TEST_P(Ordered, FloatSumsDoNotDependOnTheThreads) {
  if (target() != Device()) GTEST_SKIP() << "only the CPU has a choice";
  const Array terms = random::normal({300000}, 1, float32, target());
  std::vector<std::vector<float>> sums;
  each_way([&] { sums.push_back(cumulative_sum(terms).to_vector<float>()); });
  EXPECT_TRUE(sums[0] == sums[1]);
}

// Small enough for Oclgrind to look for races in.
TEST_P(Ordered, Sample) {
  treat_as_large();
  check_scan({2, 1500, 3}, int64, true);
  check_sort(draw(200, -9, 9), 50, int64, std::nullopt);
  check_sort(draw(4400, 0, 999), 4400, int64, std::nullopt, {.key_bits = 10});
  check_compaction(300, uint8, 1);
}

}  // namespace
}  // namespace sennit::testing
