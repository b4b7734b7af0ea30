// The C++ forms of the functions that make and rearrange arrays. Their values are tested widely
// against NumPy, from Python.
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Manipulation, device_targets);

TEST_P(Manipulation, RollsTilesAndTakesParts) {
  const Array x = values({1, 2, 4, 7, 11, 16}).reshape({2, 3});
  EXPECT_THAT(reals(roll(x, {1})), ElementsAre(16, 1, 2, 4, 7, 11));
  EXPECT_THAT(reals(roll(x, {1, -1}, {.axis = {0, 1}})), ElementsAre(11, 16, 7, 2, 4, 1));
  EXPECT_THAT(reals(tile(diagonal(x, {.offset = 1}), {2})), ElementsAre(2, 16, 2, 16));
  EXPECT_THAT(reals(diff(triu(x, {.k = 1}), {.n = 2})), ElementsAre(0, 16));
  EXPECT_THAT(reals(unstack(x, -1)[2]), ElementsAre(4, 16));
  EXPECT_EQ(moveaxis(expand_dims(x, {0, -1}), {0, 1}, {-1, 2}).shape(), (Dims{3, 1, 2, 1}));
}

TEST_P(Manipulation, MakesArraysLikeOthers) {
  const Array identity = eye(2, {}, 0, float32, target());
  EXPECT_TRUE(allclose(identity + 1e-9, tril(triu(ones_like(identity)))));
  EXPECT_FALSE(allclose(identity, zeros_like(identity), {.atol = 0.5}));
  EXPECT_EQ(full_like(identity, 3, int8).device(), target());
  const std::vector<Array> grids = meshgrid({values({1, 2}), values({5, 6, 7})});
  EXPECT_THAT(reals(grids[1]), ElementsAre(5, 5, 6, 6, 7, 7));
  EXPECT_THAT(reals(round(values({1.256, -0.004}), 2)), ElementsAre(1.26, 0));
}

TEST_P(Manipulation, AGeneratorContinuesFromItsCountOfDraws) {
  random::Generator rng = random::default_rng(3, target());
  const Array first = rng.uniform(2, 3, {.size = Dims{4}});
  random::Generator twin(rng.seed(), Device(), rng.draws());
  EXPECT_EQ(reals(rng.integers(-5, 5, {.size = {9}})), reals(twin.integers(-5, 5, {.size = {9}})));
  const Array x = copy(first);
  rng.shuffle(x);
  EXPECT_EQ(reals(x), reals(twin.permutation(first.to(Device()))));
  EXPECT_TRUE(all((x >= 2) & (x < 3)).item<bool>());
}

}  // namespace
}  // namespace sennit::testing
