// Every conversion gives the bits that the rules say, on every target.
#include <bit>
#include <cfenv>

#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Conversions, all_targets);

bool convertible(DType from, DType to) {
  return !is_complex(from) || is_complex(to) || to == bool_;
}

void expect_reference(const Array& src, const Device& device, DType to, double scale) {
  const Array expected = empty(src.shape(), to, Device());
  reference_copy(src, expected, {0}, {.scale = scale});
  EXPECT_TRUE(same_bytes(copy(src.to(device), {.dtype = to, .scale = scale}), expected))
      << to_string(src.dtype()) << " to " << to_string(to) << " times " << scale;
}

TEST_P(Conversions, AllPairsOfTypes) {
  for (std::size_t i = 0; i < all_types.size(); ++i) {
    const Array src = telling_values(all_types[i]);
    for (std::size_t j = 0; j < all_types.size(); ++j) {
      const bool sampled =
          (5 * i + j) % 11 == 0 || (all_types[i] == float64 && is_narrow_float(all_types[j]));
      if (!convertible(all_types[i], all_types[j]) || !(is_fast() || sampled)) continue;
      expect_reference(src, target(), all_types[j], 1);
    }
  }
}

TEST_P(Conversions, AllPairsOfTypesScaled) {
  for (std::size_t i = 0; i < all_types.size(); ++i) {
    const Array src = telling_values(all_types[i]);
    for (std::size_t j = 0; j < all_types.size(); ++j) {
      if (!convertible(all_types[i], all_types[j]) || !(is_fast() || (3 * i + j) % 23 == 0))
        continue;
      expect_reference(src, target(), all_types[j], (i + j) % 2 == 0 ? 1 / 255.0 : -3.7);
    }
  }
}

TEST_P(Conversions, FactorsOutsideFloat32sNormalRange) {
  for (const double scale : {1e-42, 1e42, 0.0, -HUGE_VAL}) {
    expect_reference(telling_values(float32), target(), float32, scale);
  }
}

TEST_P(Conversions, KnownAnswers) {
  const auto bits = [&](const Array& src, DType from, DType to) {
    return copy(src.view(from), {.dtype = to})
        .view(raw_type(size_of(to)))
        .to(Device())
        .to_vector<u64>();
  };
  EXPECT_THAT(bits(values<u16>({0x7FFB}), bfloat16, bfloat16), ElementsAre(0x7FFB));
  EXPECT_THAT(bits(values<u32>({0x7F800001, 0x00400000}), float32, bfloat16),
              ElementsAre(0x7FC0, 0x0040));
  EXPECT_THAT(bits(values({1 + 0x1p-8 + 0x1p-40}), float64, bfloat16), ElementsAre(0x3F81));
  EXPECT_THAT(reals(copy(values({65519.999999}), {.dtype = float16})), ElementsAre(65504));
  EXPECT_THAT(reals(copy(values({NAN, 3e9F, -INFINITY, -1.9F}), {.dtype = int32})),
              ElementsAre(0, 2147483647, -2147483648.0, -1));
  EXPECT_THAT(reals(copy(values({465.F, -INFINITY}), {.dtype = float8_e4m3fn})),
              ElementsAre(448, -448));
  EXPECT_THAT(reals(copy(values({61440.F}), {.dtype = float8_e5m2})), ElementsAre(HUGE_VAL));
  EXPECT_THAT(bits(values({0.5F, 256.F}), float32, bool_), ElementsAre(1, 1));
  EXPECT_THAT(reals(copy(values<u8>({0, 2, 255}).view(bool_), {.dtype = float32})),
              ElementsAre(0, 1, 1));
  EXPECT_THAT(reals(copy(values({10}), {.scale = 0.5})), ElementsAre(5));
  EXPECT_THAT(reals(copy(values({16777217}), {.scale = 3})), ElementsAre(50331651));
}

TEST_P(Conversions, RefusesComplexToReal) {
  EXPECT_REFUSED(TypeError, copy(empty({2}, complex64, target()), {.dtype = float32}),
                 "take real or imag first");
}

TEST(Conversion, IgnoresTheCallersRoundingMode) {
  const Array src = asarray({1 + 0x1p-30});
  std::fesetround(FE_UPWARD);
  const Array result = copy(src, {.dtype = float32});
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result.item<double>(), 1);
  EXPECT_EQ(mode_after, FE_UPWARD);
}

TEST(Conversion, PromotesAsTheRulesSay) {
  EXPECT_EQ(result_type(float16, bfloat16), float32);
  EXPECT_EQ(result_type(float8_e5m2, float16), float32);
  EXPECT_EQ(result_type(uint8, float16), float16);
  EXPECT_EQ(result_type(int16, float16), float32);
  EXPECT_EQ(result_type(int32, float32), float64);
  EXPECT_EQ(result_type(uint32, int8), int64);
  EXPECT_EQ(result_type(uint64, int64), float64);
  EXPECT_EQ(result_type(float64, complex64), complex128);
  EXPECT_EQ(result_type(bool_, int8), int8);
}

}  // namespace
}  // namespace sennit::testing
