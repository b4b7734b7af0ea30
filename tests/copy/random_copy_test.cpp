// Seeded random copies and pads against the reference, with guard bytes around the output.
#include <numeric>

#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(RandomCopies, all_targets);
SENNIT_SUITE(RandomTransfers, gpu_targets);

/// Mostly moves of each size, since those have the most paths, and conversions that change it.
std::pair<DType, DType> random_types(Random& random) {
  constexpr std::pair<DType, DType> conversions[] = {{uint8, float16},
                                                     {float32, bfloat16},
                                                     {float64, int8},
                                                     {int16, complex64},
                                                     {uint8, complex128}};
  if (chance(random, 30)) return conversions[random() % std::size(conversions)];
  const DType type = raw_type(i64{1} << between(random, 0, 4));
  return {type, type};
}

Dims random_case_shape(Random& random, i64 most_elements) {
  const int rank =
      static_cast<int>(chance(random, 90) ? between(random, 0, 5) : between(random, 6, 15));
  return random_shape(random, rank, chance(random, 20) ? 200 : most_elements);
}

void check_copy(Random& random, const Device& from, const Device& to, i64 most_elements) {
  const auto [src_type, out_type] = random_types(random);
  const Dims shape = random_case_shape(random, most_elements);
  Layout src = random_layout(random, src_type, shape, chance(random, 50) ? 10 : 60);
  if (!shape.empty() && chance(random, 10)) src.strides[between(random, 0, shape.size() - 1)] = 0;
  const double scale = src_type != out_type && chance(random, 30) ? 0.75 : 1;
  EXPECT_TRUE(
      matches_reference(random, src, from, random_layout(random, out_type, shape, 75), to,
                        Dims::filled(shape.size(), 0), {.scale = scale},
                        [&](const Array& a, const Array& b) { copy(a, b, {.scale = scale}); }));
}

void check_pad(Random& random, const Device& from, const Device& to, i64 most_elements) {
  const auto [src_type, out_type] = random_types(random);
  const Dims inner =
      random_shape(random, static_cast<int>(between(random, 1, 4)), most_elements / 4);
  const PadOptions options{.mode = static_cast<PadMode>(between(random, 0, 4)),
                           .value = between(random, 0, 1) * 7};
  std::vector<PadWidth> widths;
  Dims before;
  Dims shape;
  for (const i64 length : inner) {
    const i64 most = chance(random, 40) ? 0 : length < 6 && chance(random, 40) ? 14 : 3;
    widths.push_back({between(random, 0, most), between(random, 0, most)});
    before.push_back(widths.back().before);
    shape.push_back(widths.back().before + length + widths.back().after);
  }
  EXPECT_TRUE(
      matches_reference(random, random_layout(random, src_type, inner, 65), from,
                        random_layout(random, out_type, shape, 80), to, before, options,
                        [&](const Array& a, const Array& b) { pad(a, widths, b, options); }));
}

void check_fill(Random& random, const Device& from, const Device& to, i64 most_elements) {
  const auto [src_type, out_type] = random_types(random);
  const Dims inner = random_shape(random, static_cast<int>(between(random, 1, 4)), most_elements);
  Dims shape = inner;
  for (i64& length : shape) length = std::max<i64>(length + between(random, -2, 3), 1);
  const double scale = src_type != out_type ? -2 : 1;
  const i64 fill = between(random, 0, 1) * 5;
  EXPECT_TRUE(matches_reference(
      random, random_layout(random, src_type, inner, 65), from,
      random_layout(random, out_type, shape, 80), to, Dims::filled(shape.size(), 0),
      {.value = fill, .scale = scale},
      [&](const Array& a, const Array& b) { copy(a, b, {.scale = scale, .fill = fill}); }));
}

/// A GPU compiles a kernel for most cases, so it takes fewer.
void check_many(u64 seed, const Device& device, bool fast, i64 most_elements) {
  Random random = seeded(seed);
  const int rounds = device == Device() ? 250 : fast ? 40 : 4;
  for (int i = 0; i < rounds && !::testing::Test::HasFailure(); ++i) {
    for (const auto check : {check_copy, check_copy, check_copy, check_pad, check_fill}) {
      check(random, device, device, most_elements);
    }
  }
}

TEST_P(RandomCopies, Small) { check_many(1, target(), is_fast(), 3000); }

TEST_P(RandomCopies, OnTheLargeArraysPaths) {
  treat_as_large();
  check_many(2, target(), is_fast(), 10'000);
}

TEST_P(RandomCopies, WithManyTiles) {
  treat_as_large();
  Random random = seeded(3);
  for (int i = 0; i < (is_fast() ? 60 : 14); ++i) check_copy(random, target(), target(), 400'000);
}

// One type needs few kernels, so this can try many more ways to lay out a tile.
TEST_P(RandomCopies, WithManyLayoutsOfOneType) {
  treat_as_large();
  Random random = seeded(7);
  for (int i = 0; i < 600 && !HasFailure(); ++i) {
    const DType type = i % 2 == 0 ? uint8 : uint32;
    const Dims shape = random_shape(random, static_cast<int>(between(random, 2, 4)), 20'000);
    EXPECT_TRUE(matches_reference(random, random_layout(random, type, shape, 40), target(),
                                  random_layout(random, type, shape, 85), target(),
                                  Dims::filled(shape.size(), 0), {},
                                  [](const Array& a, const Array& b) { copy(a, b); }));
  }
}

TEST_P(RandomCopies, WithLongUnalignedRunsOfSmallElements) {
  treat_as_large();
  constexpr std::pair<DType, DType> types[] = {
      {uint8, uint8}, {uint16, uint16}, {float32, bfloat16}};
  Random random = seeded(8);
  for (int i = 0; i < 90 && !HasFailure(); ++i) {
    const auto [from, to] = types[i % 3];
    const Dims shape{between(random, 1, 3), between(random, 60, 200), between(random, 1, 30),
                     between(random, 9, 40)};
    Layout src = random_layout(random, from, permuted(shape, {2, 0, 3, 1}), 80);
    src.shape = shape;
    src.strides = permuted(src.strides, {1, 3, 0, 2});
    EXPECT_TRUE(matches_reference(random, src, target(), random_layout(random, to, shape, 90),
                                  target(), {0, 0, 0, 0}, {},
                                  [](const Array& a, const Array& b) { copy(a, b); }));
  }
}

// The CPU streams these without a buffer. The innermost axis is kept if `cell` is over 1.
TEST_P(RandomCopies, WithRunsOfWholeCacheLines) {
  treat_as_large();
  Random random = seeded(9);
  for (int i = 0; i < (target() == Device() ? 150 : 5) && !HasFailure(); ++i) {
    const DType type = raw_type(i64{1} << i % 5);
    const i64 cell = chance(random, 50) ? 1 : between(random, 1, 12) * (chance(random, 50) ? 1 : 4);
    const i64 rows = 64 / std::gcd<i64>(64, cell * size_of(type)) * between(random, 1, 10);
    const i64 columns = chance(random, 20) ? 256 + between(random, 0, 1) : between(random, 2, 140);
    const Dims shape{between(random, 1, 2), columns, rows, cell};
    const Dims source_shape = permuted(shape, {0, 2, 1, 3});
    const i64 bytes = product(shape) * size_of(type);
    const i64 skew = size_of(type) * between(random, 0, 3);
    const Layout src{type, shape, permuted(row_major_strides(source_shape), {0, 2, 1, 3}), skew,
                     skew + bytes};
    EXPECT_TRUE(matches_reference(
        random, src, target(), {type, shape, row_major_strides(shape), 64, bytes + 128}, target(),
        {0, 0, 0, 0}, {}, [](const Array& a, const Array& b) { copy(a, b); }));
  }
}

TEST_P(RandomCopies, WithFewGroupsAndWideIndices) {
  treat_as_large();
  shrink_grid_and_widen_indices();
  check_many(4, target(), is_fast(), target() == Device() ? 1000 : 60'000);
}

// Small enough for a simulator or a sanitizer. Buffers have no slack, so a wide load that strays is
// caught there.
TEST_P(RandomCopies, Sample) {
  treat_as_large();
  Random random = seeded(5);
  for (int i = 0; i < 3; ++i) {
    for (const auto check : {check_copy, check_copy, check_pad, check_fill})
      check(random, target(), target(), 20'000);
  }
  const Array bytes = random_bytes(random, 1 + 273 * 65);
  for (const auto& view : std::vector<std::function<Array(const Array&)>>{
           [](const Array& a) { return a.slice(0, {3}); },
           [](const Array& a) {
             return flip(a).slice(0, {0, -5});
           },
           [](const Array& a) {
             return a.slice(0, {1}).reshape({273, 65}).T();
           },
           [](const Array& a) {
             return a.slice(0, {1}).reshape({65, 273}).T();
           }}) {
    EXPECT_TRUE(same_bytes(copy(view(bytes.to(target()))), copy(view(bytes))));
  }
}

TEST_P(RandomTransfers, BetweenEveryPairOfDevices) {
  Random random = seeded(6);
  std::vector<Target> others = gpu_targets();
  others.emplace_back();
  for (const Target& other : others) {
    if (other.device == target()) continue;
    for (int i = 0; i < (is_fast() ? 10 : 2); ++i) {
      for (const auto check : {check_copy, check_pad, check_fill}) {
        check(random, other.device, target(), 100'000);
        check(random, target(), other.device, 100'000);
      }
    }
  }
}

TEST_P(RandomTransfers, InManyPieces) {
  Random random = seeded(7);
  const Array host =
      random_bytes(random, 2 * 1500 * 4001 * 4).view(uint32).reshape({2, 1500, 4001});
  const Array view = host[{Slice{.step = -1}, Slice{}, Slice{3, -2}}];
  const Array back = zeros(host.shape(), uint32, Device());
  copy(view.to(target()), back.slice(2, {5}));
  EXPECT_TRUE(same_bytes(back, pad(view, {{0, 0}, {0, 0}, {5, 0}})));
}

}  // namespace
}  // namespace sennit::testing
