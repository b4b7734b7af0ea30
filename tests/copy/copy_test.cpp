// Copies that have broken other libraries, and what copy, pad, concat and stack refuse.
#include <cstring>

#include "gpu/gpu.hpp"
#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Copies, all_targets);
SENNIT_SUITE(HugeCopies, device_targets);

Array counting(const Dims& shape, const Device& device, DType type = int32) {
  return arange(0, product(shape), 1, type, device).reshape(shape);
}

TEST_P(Copies, ReadInputsFirstWhenTheyOverlap) {
  const Array a = counting({3, 3}, target());
  copy(a.slice(1, {0, -1}), a.slice(1, {1}));
  EXPECT_THAT(reals(a), ElementsAre(0, 0, 1, 3, 3, 4, 6, 6, 7));
  const Array b = counting({2, 2}, target());
  EXPECT_THAT(reals(copy(b.T(), b)), ElementsAre(0, 2, 1, 3));
  const Array c = counting({5}, target());
  EXPECT_THAT(reals(pad(c.slice(0, {0, 3}), {{2, 0}}, c, {.mode = PadMode::edge})),
              ElementsAre(0, 0, 0, 1, 2));
  EXPECT_THAT(reals(concat({c.slice(0, {3}), c.slice(0, {0, 3})}, c)), ElementsAre(1, 2, 0, 0, 0));
}

TEST_P(Copies, ConvertInPlace) {
  treat_as_large();
  const Array a = counting({301, 7}, target());
  const Array part = a.slice(1, {1});
  copy(part, part.view(float32), {.scale = 2});
  EXPECT_EQ(reals(part.view(float32)),
            reals(copy(counting({301, 7}, Device()).slice(1, {1}), {.scale = 2})));
  EXPECT_EQ((a[{300, 0}].item<int>()), 2100);
}

TEST_P(Copies, FollowViewsOfViews) {
  EXPECT_THAT(reals(copy(flip(counting({4}, target(), uint32)))), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(reals(copy(counting({7}, target()).slice(0, {1}).reshape({2, 3}).slice(1, {0, 2}))),
              ElementsAre(1, 2, 4, 5));
  EXPECT_EQ(reals(copy(counting({4, 8}, target(), float32))), reals(counting({4, 8}, Device())));
}

TEST_P(Copies, AtEveryMisalignment) {
  Random random(1);
  for (const bool large : {false, true}) {
    if (large) treat_as_large();
    for (const DType type : {uint8, float32}) {
      const i64 step = target() == Device() ? 1 : size_of(type);
      for (i64 from = 0; from <= 16; from += step) {
        for (i64 to = 0; to <= 16; to += step) {
          ASSERT_TRUE(matches_reference(random, {type, {157}, {1}, from, 700}, target(),
                                        {type, {157}, {1}, to, 700}, target(), {0}, {},
                                        [](const Array& a, const Array& b) { copy(a, b); }));
        }
      }
    }
  }
}

TEST_P(Copies, PastOldGridLimits) {
  for (const auto& [shape, index] :
       {std::pair<Dims, std::vector<Index>>{{70001, 6, 4}, {Slice{}, Slice{0, 5}, Slice{0, 3}}},
        {{2097153, 2}, {}}}) {
    const auto view = [&index = index](const Array& a) { return index.empty() ? a.T() : a[index]; };
    const Array expected = empty(view(counting(shape, Device())).shape(), int32, Device());
    reference_copy(view(counting(shape, Device())), expected, Dims::filled(shape.size(), 0), {});
    EXPECT_TRUE(same_bytes(copy(view(counting(shape, target()))), expected));
  }
}

TEST_P(Copies, PermuteManyAxes) {
  treat_as_large();
  const Dims shape = Dims::filled(21, 2);
  const Dims axes{7, 19, 2, 11, 0, 15, 4, 9, 13, 1, 17, 6, 10, 3, 18, 14, 8, 20, 5, 16, 12};
  const Array expected = empty(shape, int32, Device());
  reference_copy(counting(shape, Device()).permute(axes), expected, Dims::filled(21, 0), {});
  EXPECT_TRUE(same_bytes(copy(counting(shape, target()).permute(axes)), expected));
  Dims tall = Dims::filled(max_rank, 1);
  tall[3] = tall[31] = 2;
  EXPECT_THAT(reals(copy(counting(tall, target()).T())), ElementsAre(0, 2, 1, 3));
}

TEST_P(Copies, BroadcastOrFill) {
  const Array row = values({1, 2, 3, 4});
  EXPECT_THAT(reals(copy(row, empty({2, 4}, int32, target()))),
              ElementsAre(1, 2, 3, 4, 1, 2, 3, 4));
  EXPECT_THAT(reals(copy(row, ones({3, 4}, int32, target()), {.fill = 0})),
              ElementsAre(1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_REFUSED(ValueError, copy(empty({3, 4}, int32, target()), empty({5, 4}, int32, target())),
                 "copy: cannot broadcast shape (3, 4) to (5, 4); pass fill to pad or crop");
  EXPECT_REFUSED(ValueError, copy(row, empty({4}, uint8, target()), {.fill = 256}),
                 "256 is outside the range of uint8");
  EXPECT_REFUSED(ValueError, copy(row, row, {.fill = NAN}), "outside the range of int32");
}

TEST_P(Copies, TakeEmptyArrays) {
  const Array nothing = empty({0}, int32, target());
  EXPECT_THAT(reals(pad(nothing, {{1}}, {.value = 7})), ElementsAre(7, 7));
  EXPECT_REFUSED(ValueError, pad(nothing, {{1}}, {.mode = PadMode::reflect}), "axis 0 is empty");
  EXPECT_EQ(copy(empty({3, 0, 2}, int32, target()).T()).shape(), (Dims{2, 0, 3}));
}

TEST_P(Copies, PadAsNumPyDoes) {
  const auto padded = [&](PadMode mode) {
    return reals(pad(values({1, 2, 3}), {{4, 2}}, {.mode = mode}));
  };
  EXPECT_THAT(padded(PadMode::constant), ElementsAre(0, 0, 0, 0, 1, 2, 3, 0, 0));
  EXPECT_THAT(padded(PadMode::edge), ElementsAre(1, 1, 1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(padded(PadMode::reflect), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(padded(PadMode::symmetric), ElementsAre(3, 3, 2, 1, 1, 2, 3, 3, 2));
  EXPECT_THAT(padded(PadMode::wrap), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1, 2));
  EXPECT_REFUSED(ValueError, pad(values({1}), {{-1, 0}}), "must lie between");
  EXPECT_REFUSED(ValueError, pad(values({1}), {{1}, {1}}), "2 widths for shape (1,)");
  EXPECT_REFUSED(ValueError, pad(values({1}), {{1}}, values({1, 2})), "the result has shape (3,)");
}

TEST_P(Copies, Join) {
  const Array a = counting({2, 2}, target());
  EXPECT_THAT(reals(concat({a, a.slice(1, {1})}, {.axis = -1})), ElementsAre(0, 1, 1, 2, 3, 3));
  EXPECT_THAT(reals(stack({a[0], a[1]}, {.axis = 1})), ElementsAre(0, 2, 1, 3));
  EXPECT_EQ(concat({a[0], values({0.5})}).dtype(), float64);
  EXPECT_REFUSED(ValueError, concat({a, a[0]}), "shapes (2, 2) and (2,) differ");
  EXPECT_REFUSED(ValueError, stack({a, a[0]}), "shapes (2, 2) and (2,) differ");
  EXPECT_REFUSED(ValueError, concat({}), "one array at least");
}

TEST_P(Copies, RefuseBadOutputs) {
  const Array a = counting({3}, target());
  EXPECT_REFUSED(ValueError, copy(a, broadcast_to(a[0], {3})), "the output overlaps itself");
  EXPECT_REFUSED(ValueError, copy(a, read_only_view(a)), "read-only");
  EXPECT_REFUSED(TypeError, copy(a, a, {.dtype = int8}),
                 "dtype is int8, but the output holds int32");
}

TEST_P(HugeCopies, FewElementsFarApart) {
  if (target() != Device() && gpu::gpu_of(target()).limits().max_buffer <= 2 * GiB)
    GTEST_SKIP() << "the device's buffers are too small";
  const Array buffer = empty({2 * GiB + 2}, uint8, target());
  for (const i64 row : {0, 1, 2})
    copy(counting({3, 2}, Device(), uint8)[row], buffer.slice(0, {row * GiB, row * GiB + 2}));
  EXPECT_THAT(reals(copy(restride(buffer, uint8, {3, 2}, {GiB, 1}))),
              ElementsAre(0, 1, 2, 3, 4, 5));
}

/// Every byte of `rows`, which is on any device, against a row of a prime length.
void expect_rows(const Array& rows, const Array& row) {
  constexpr i64 step = 4096;
  const Array expected = copy(broadcast_to(row, {step, row.size()}));
  for (i64 first = 0; first < rows.shape(0); first += step) {
    const Array part = rows.slice(0, {first, first + step}).to(Device());
    ASSERT_EQ(std::memcmp(bytes_of(part), bytes_of(expected), part.nbytes()), 0)
        << "from row " << first;
  }
}

TEST_P(HugeCopies, ManyElements) {
  // A simulated GPU takes the smaller count, for time.
  const i64 least = is_fast() && target().memory() > 16 * GiB ? 4 * GiB + 16 : 2 * GiB + 16;
  const bool fits_a_buffer =
      target() == Device() || gpu::gpu_of(target()).limits().max_buffer > least + MiB;
  if (target().memory() < 3 * least || !fits_a_buffer) GTEST_SKIP() << "too little memory";
  Random random(1);
  const Array row = random_bytes(random, 4099);
  const Dims shape{ceil_div(least, row.size()), row.size()};
  const Array src = copy(broadcast_to(row.to(target()), shape));
  const Array out = copy(src, {.dtype = int8});
  expect_rows(out, row);
  if (is_fast()) {
    const Array transposed = out.view(uint8).reshape(reversed(shape));
    copy(src.T(), transposed);
    copy(src[{0, 0}].to(Device()), src);
    expect_rows(copy(transposed.T(), src), row);
  }
  release_memory(target());
}

}  // namespace
}  // namespace sennit::testing
