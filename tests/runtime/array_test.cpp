// Views, new arrays, wrapping, and the overlap test.
#include <set>

#include "core/overlap.hpp"
#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

static_assert(std::is_assignable_v<Array&, Array> && !std::is_assignable_v<Array, Array>,
              "assigning to a temporary view would silently write nothing");

Array counting(const Dims& shape) {
  return arange(0, product(shape), 1, int32, Device()).reshape(shape);
}

TEST(Views, IndexAsNumPyDoes) {
  const Array a = counting({3, 4});
  EXPECT_THAT(reals(a[-1]), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(reals(a[{Slice{1}, Slice{.step = -2}}]), ElementsAre(7, 5, 11, 9));
  EXPECT_THAT(reals(a[{ellipsis, 1}]), ElementsAre(1, 5, 9));
  EXPECT_THAT(reals(a[0][Slice{100, -100, INT64_MIN}]), ElementsAre(3));
  EXPECT_EQ((a[{newaxis, Slice{2, 1}, ellipsis, newaxis}].shape()), (Dims{1, 0, 4, 1}));
  EXPECT_REFUSED(IndexError, a[3], "3 is outside axis 0, of length 3");
  EXPECT_REFUSED(IndexError, (a[{0, 0, 0}]), "3 indices for shape (3, 4)");
  EXPECT_REFUSED(ValueError, a[Slice{.step = 0}], "step cannot be zero");
}

TEST(Views, Rearrange) {
  const Array a = counting({2, 1, 3});
  EXPECT_EQ(a.permute({-1, 0, 1}).strides(), (Dims{1, 3, 3}));
  EXPECT_EQ(squeeze(a).shape(), (Dims{2, 3}));
  EXPECT_EQ(expand_dims(a, -1).shape(), (Dims{2, 1, 3, 1}));
  EXPECT_EQ(moveaxis(a, 0, -1).shape(), (Dims{1, 3, 2}));
  EXPECT_EQ(matrix_transpose(a).shape(), (Dims{2, 3, 1}));
  EXPECT_THAT(reals(flip(a, {2})), ElementsAre(2, 1, 0, 5, 4, 3));
  EXPECT_REFUSED(ValueError, a.permute({0, 0, 1}), "axis 0 appears twice");
  EXPECT_REFUSED(ValueError, squeeze(a, {0}), "is not of length 1");
  EXPECT_REFUSED(ValueError, broadcast_to(a, {2, 2, 2}), "cannot broadcast");
}

TEST(Views, Reinterpret) {
  const Array z = asarray({std::complex(1.F, 2.F), std::complex(3.F, 4.F)});
  EXPECT_THAT(reals(real(z)), ElementsAre(1, 3));
  EXPECT_THAT(reals(imag(flip(z))), ElementsAre(4, 2));
  EXPECT_THAT(reals(z.view(float32)), ElementsAre(1, 2, 3, 4));
  EXPECT_REFUSED(ValueError, flip(z).view(float32), "contiguous last axis");
  EXPECT_REFUSED(ValueError, counting({3}).view(int64), "does not divide evenly");
}

TEST(Views, ReshapeSharesWhereItCan) {
  Random random(1);
  int shared = 0;
  for (int i = 0; i < 2000; ++i) {
    const Dims shape = random_shape(random, static_cast<int>(between(random, 0, 4)), 200);
    const Layout layout = random_layout(random, uint8, shape, 70);
    const Array a = layout.over(random_bytes(random, layout.buffer_bytes));
    Dims target;
    for (i64 left = a.size(), length = 0; left > 1; left /= length) {
      do length = between(random, 1, left);
      while (left % length != 0);
      target.push_back(length);
    }
    const Array b = a.reshape(target);
    ASSERT_EQ(reals(b), reals(a));
    if (a.is_contiguous()) {
      ASSERT_EQ(b.native_handle(), a.native_handle());
    } else if (b.native_handle() == a.native_handle()) {
      ++shared;
    }
  }
  EXPECT_GT(shared, 100);
  EXPECT_EQ(counting({6}).reshape({-1, 2}).shape(), (Dims{3, 2}));
  EXPECT_REFUSED(ValueError, counting({6}).reshape({4, -1}), "cannot turn shape (6,) into (4, -1)");
}

TEST(Creation, MakesValues) {
  EXPECT_THAT(reals(arange(5, 0, -2, {}, Device())), ElementsAre(5, 3, 1));
  EXPECT_THAT(reals(arange(0, 1, 0.25, {}, Device())), ElementsAre(0, 0.25, 0.5, 0.75));
  EXPECT_EQ(full({1}, 2, {}, Device()).dtype(), int64);
  EXPECT_EQ(full({}, UINT64_MAX, {}, Device()).item<u64>(), UINT64_MAX);
  EXPECT_EQ(empty({2, 3}, int8, Device(), Order::fortran).strides(), (Dims{1, 2}));
  EXPECT_REFUSED(ValueError, arange(0, 300, 1, int8, Device()), "299 is outside the range of int8");
  EXPECT_REFUSED(ValueError, arange(0, 1, 0, {}, Device()), "step cannot be zero");
}

TEST(Creation, RefusesWhatIsPastTheLimits) {
  EXPECT_REFUSED(ValueError, empty({GiB, GiB, GiB}, int8, Device()), "past the limit");
  EXPECT_REFUSED(ValueError, empty({-1}, int8, Device()), "negative length");
  EXPECT_REFUSED(ValueError, Dims::filled(33, 1), "at most 32 axes");
  EXPECT_REFUSED(MemoryError, empty({i64{1} << 55}, int8, Device()), "out of memory");
  int value = 0;
  EXPECT_REFUSED(ValueError, wrap(&value, {3}, Device(), {.strides = Dims{INT64_MAX}}),
                 "spans more than");
}

TEST(Wrap, SharesMemoryAndHoldsItsOwner) {
  auto owner = std::make_shared<std::array<int, 4>>(std::array{1, 2, 3, 4});
  const std::weak_ptr<void> watcher = owner;
  int* data = owner->data();
  Array a = wrap(data, {2}, Device(),
                 {.strides = Dims{-2}, .byte_offset = 12, .owner = std::move(owner)});
  copy(asarray({7, 8}), a);
  EXPECT_THAT(std::vector(data, data + 4), ElementsAre(1, 8, 3, 7));
  EXPECT_EQ(a.data<int>(), data + 3);
  EXPECT_REFUSED(TypeError, a.data<float>(), "holds int32, not float32");
  EXPECT_TRUE(wrap(static_cast<const int*>(data), {4}).read_only());
  EXPECT_FALSE(watcher.expired());
  a = Array();
  EXPECT_TRUE(watcher.expired());
}

std::multiset<i64> bytes_in(const Array& a) {
  std::multiset<i64> bytes;
  for (i64 flat = 0; flat < a.size(); ++flat) {
    i64 at = 0;
    i64 rest = flat;
    for (int axis = 0; axis < a.ndim(); rest /= a.shape(axis++))
      at += rest % a.shape(axis) * a.strides()[axis];
    for (i64 i = 0; i < itemsize(a.dtype()); ++i)
      bytes.insert(a.byte_offset() + at * itemsize(a.dtype()) + i);
  }
  return bytes;
}

TEST(Overlap, AgreesWithCountingBytes) {
  Random random(2);
  const Array buffer = empty({8 * KiB}, uint8, Device());
  const auto random_view = [&] {
    const Dims shape = random_shape(random, static_cast<int>(between(random, 0, 3)), 20);
    Dims strides = shape;
    for (i64& stride : strides) stride = between(random, -12, 12);
    return restride(buffer, raw_type(1 << between(random, 0, 2)), shape, strides,
                    4 * KiB + between(random, 0, 30));
  };
  for (int i = 0; i < 4000; ++i) {
    const Array a = random_view();
    const Array b = random_view();
    const auto in_a = bytes_in(a);
    ASSERT_EQ(may_overlap(a, b),
              std::ranges::any_of(bytes_in(b), [&](i64 byte) { return in_a.contains(byte); }));
    if (std::adjacent_find(in_a.begin(), in_a.end()) != in_a.end()) {
      ASSERT_THROW(check_output("test", a), ValueError);
    } else {
      ASSERT_NO_THROW(check_output("test", a));
    }
  }
}

TEST(Overlap, DecidesSlicesOfOneLargeArray) {
  Random random(3);
  for (int i = 0; i < 2000; ++i) {
    const Dims shape{between(random, 2, 100'000), between(random, 2, 10'000),
                     between(random, 2, 10'000)};
    Array a = wrap(&i, shape);
    Array b = a;
    const i64 disjoint = between(random, 0, 2);
    for (int axis = 0; axis < 3; ++axis) {
      const i64 cut = between(random, 1, shape[axis] - 1);
      const i64 step = between(random, 1, 7);
      const i64 other = between(random, 1, 7);
      const bool halves = axis == disjoint && chance(random, 50);
      const i64 weave = axis == disjoint && !halves ? 2 : 1;
      a = a.slice(axis, {0, halves ? cut : shape[axis], weave * step});
      b = b.slice(axis, {halves ? cut : weave - 1, shape[axis], weave * other});
    }
    ASSERT_FALSE(may_overlap(a, flip(b).T())) << to_string(a.strides()) << to_string(b.strides());
  }
}

}  // namespace
}  // namespace sennit::testing
