// Gathers, scatters and segmented reductions, against plain loops.
#include <numeric>

#include "cpu/threads.hpp"
#include "primitives/scatter.hpp"
#include "primitives/segments.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

using Integers = std::vector<i64>;

SENNIT_SUITE(Indexed, device_targets);

Integers random_integers(Random& random, i64 count, i64 low, i64 high) {
  Integers values(count);
  for (i64& value : values) value = between(random, low, high);
  return values;
}

Array shaped(const Integers& values, const Dims& shape, DType type, const Device& device) {
  return copy(asarray(values), empty({std::ssize(values)}, type, device)).reshape(shape);
}

Integers integers(const Array& array) { return real(array).to(Device()).to_vector<i64>(); }

i64 combined(Reduce reduce, i64 a, i64 b) {
  if (reduce == Reduce::replace) return b;
  return reduce == Reduce::add ? a + b : reduce == Reduce::min ? std::min(a, b) : std::max(a, b);
}

/// The axis of each array is the middle one of three.
struct Lines {
  i64 outer;
  i64 inner;

  /// Combines one position of each line of `from` into one of each line of `to`.
  void combine(Reduce reduce, const Integers& from, i64 source, Integers& to, i64 place) const {
    for (i64 line = 0; line < outer; ++line) {
      for (i64 j = 0; j < inner; ++j) {
        i64& element = to[line * std::ssize(to) / outer + place * inner + j];
        element =
            combined(reduce, element, from[line * std::ssize(from) / outer + source * inner + j]);
      }
    }
  }
};

void check_segments(Random& random, const Device& device, DType type, Reduce reduce, Lines lines,
                    i64 count, bool ordered) {
  Integers offsets{between(random, 0, 3)};
  for (const i64 length : random_lengths(random, count)) {
    // An empty minimum is tested on its own.
    if (length > 0 || reduce == Reduce::add) offsets.push_back(offsets.back() + length);
  }
  const i64 length = offsets.back() + between(random, 0, 20);
  const i64 segments = std::ssize(offsets) - 1;
  const Integers values = random_integers(random, lines.outer * length * lines.inner, -3, 3);
  Integers order(length);
  std::iota(order.begin(), order.end(), 0);
  if (ordered) std::ranges::shuffle(order, random);

  Integers expected(lines.outer * segments * lines.inner);
  for (i64 segment = 0; segment < segments; ++segment) {
    for (i64 i = offsets[segment]; i < offsets[segment + 1]; ++i)
      lines.combine(i == offsets[segment] ? Reduce::replace : reduce, values, order[i], expected,
                    segment);
  }
  primitives::SegmentOptions options{.axis = 1, .reduce = reduce};
  if (ordered) options.order = shaped(order, {length}, int32, device);
  const Array result = primitives::reduce_segments(
      shaped(values, {lines.outer, length, lines.inner}, type, device),
      shaped(offsets, {segments + 1}, ordered ? int32 : int64, device), options);
  EXPECT_EQ(integers(result), integers(shaped(expected, result.shape(), type, Device())))
      << to_string(type) << " " << to_string(result.shape());
}

void check_scatter(Random& random, const Device& device, DType type, Reduce reduce, Lines lines,
                   i64 length, i64 count) {
  Integers indices = random_integers(random, count, -length - 1, length);
  for (i64& index : indices) index = chance(random, 40) ? length / 2 : index;
  const Integers values = random_integers(random, lines.outer * count * lines.inner, -3, 3);
  Integers expected = random_integers(random, lines.outer * length * lines.inner, -3, 3);
  const Array target = shaped(expected, {lines.outer, length, lines.inner}, type, device);
  const Array given = shaped(indices, {count}, int64, device);

  Integers gathered(values.size());
  const auto is_inside = [&](i64 i) { return indices[i] >= -length && indices[i] < length; };
  for (i64 i = 0; i < count; ++i) {
    if (is_inside(i))
      lines.combine(Reduce::replace, expected, modulo(indices[i], length), gathered, i);
  }
  EXPECT_EQ(integers(primitives::gather(target, given, 1)), gathered);

  for (i64 i = 0; i < count; ++i) {
    if (is_inside(i)) lines.combine(reduce, values, i, expected, modulo(indices[i], length));
  }
  primitives::scatter(target, given,
                      shaped(values, {lines.outer, count, lines.inner}, type, device),
                      {.axis = 1, .reduce = reduce});
  EXPECT_EQ(integers(target), integers(shaped(expected, target.shape(), type, Device())))
      << to_string(type) << " " << to_string(target.shape()) << " " << count;
}

TEST_P(Indexed, RandomSegmentsAndScatters) {
  Random random = seeded(41);
  treat_as_large();
  const std::array types{int8, int32, int64, float16, float32, float64, complex64};
  const int rounds = !is_fast() ? 1 : target() == Device() ? 60 : 12;
  for (int round = 0; round < rounds; ++round) {
    const DType type = types[between(random, 0, types.size() - 1)];
    const auto reduce = is_complex(type) ? Reduce::add : static_cast<Reduce>(between(random, 1, 3));
    const Lines lines{chance(random, 70) ? 1 : 3, chance(random, 60) ? 1 : between(random, 2, 9)};
    check_segments(random, target(), type, reduce, lines, 6000, chance(random, 50));
    check_scatter(random, target(), type, chance(random, 25) ? Reduce::replace : reduce, lines,
                  chance(random, 50) ? between(random, 1, 200) : 70'000 / lines.inner,
                  between(random, 1, 5000));
  }
}

TEST_P(Indexed, SampleWithWideIndicesAndCutLaunches) {
  Random random = seeded(42);
  shrink_grid_and_widen_indices();
  check_segments(random, target(), float32, Reduce::add, {1, 3}, 400, true);
  check_scatter(random, target(), int64, Reduce::add, {1, 1}, 7000, 5000);
  check_scatter(random, target(), int32, Reduce::replace, {1, 1}, 40, 3000);
}

TEST_P(Indexed, EmptySegmentsGiveTheOppositeExtreme) {
  const Array offsets = values({0, 0, 2, 2});
  const auto reduced = [&](const Array& array, Reduce reduce) {
    return reals(primitives::reduce_segments(array, offsets, {.reduce = reduce}));
  };
  EXPECT_THAT(reduced(values<i8>({5, -7}), Reduce::min), ElementsAre(127, -7, 127));
  EXPECT_THAT(reduced(values({5.0F, -7.0F}), Reduce::max), ElementsAre(-INFINITY, 5, -INFINITY));
}

TEST_P(Indexed, ReachesPastFourBillionElements) {
  if (!is_fast()) GTEST_SKIP() << "it would take too long";
  // Only the pages that are touched take memory.
  constexpr i64 far = (i64{1} << 32) + 5;
  const Array bytes = empty({far + 1}, uint8, target());
  const Array places = values<i64>({5, far, -2, far});
  put(bytes, places, values<u8>({1, 2, 3, 4}));
  put(bytes, places, 10, {.reduce = Reduce::add});
  EXPECT_THAT(reals(take(bytes, places)), ElementsAre(11, 24, 13, 24));
}

TEST_P(Indexed, KeysMixArraysMasksAndSlices) {
  const Array x = arange(0, 12, 1, int32, target()).reshape({3, 4});
  EXPECT_THAT(reals(getitem(x, {values({2, 0}), Slice{1, 3}})), ElementsAre(9, 10, 1, 2));
  setitem(x, {x > 2}, -1);
  EXPECT_THAT(reals(getitem(x, {0})), ElementsAre(0, 1, 2, -1));
  EXPECT_REFUSED(IndexError, getitem(x, {ellipsis, values({4})}), "outside axis 1");
}

TEST(IndexedOnCpu, SumsHaveTheSameBitsForAnyNumberOfThreads) {
  Random random = seeded(43);
  constexpr i64 count = 400'000;
  const Array terms = random_values(random, {2, count}, float32);
  const Array offsets = asarray<i64>({0, 5, 300'000, count});
  const int threads = cpu::thread_count();
  for (const i64 length : {100, 300'000}) {
    Integers indices = random_integers(random, count, 0, length - 1);
    std::fill_n(indices.begin() + 1000, 9000, 7);
    const auto sums = [&](int thread_count) {
      cpu::set_thread_count(thread_count);
      const Array target = zeros({2, length}, float32, Device());
      put(target, asarray(indices), terms, {.axis = 1, .reduce = Reduce::add});
      return concat({target, primitives::reduce_segments(terms, offsets, {.axis = 1})},
                    {.axis = 1});
    };
    const Array alone = sums(1);
    for (const int others : {2, 7}) EXPECT_TRUE(same_bytes(sums(others), alone));
  }
  cpu::set_thread_count(threads);
}

}  // namespace
}  // namespace sennit::testing
