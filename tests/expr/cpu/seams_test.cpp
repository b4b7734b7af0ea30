// Passes that are cut where their pads, rolls and joins have seams.
#include "expr/cpu/seams.hpp"

#include "expr/gathers.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class Seams : public OnTarget {
 protected:
  /// An array in a random layout, so that some are reversed or transposed.
  static Array random_view(Random& random, const Dims& shape, DType type) {
    const Layout layout = random_layout(random, type, shape, 70);
    return copy(random_values(random, shape, type),
                layout.over(random_bytes(random, layout.buffer_bytes)));
  }

  /// Applies the same random move to an expression and, eagerly, to its expected value.
  static void move_at_random(Random& random, Expr& fused, Array& expected) {
    const auto axis = static_cast<int>(between(random, 0, expected.ndim() - 1));
    const i64 reach = chance(random, 70) ? 3 : expected.shape(axis) + 2;
    if (chance(random, 40)) {
      const Dims shift{between(random, -reach, reach)};
      fused = lazy::roll(fused, shift, {.axis = axis});
      expected = roll(expected, shift, {.axis = axis});
    } else if (chance(random, 60)) {
      std::vector<PadWidth> widths(expected.ndim(), {between(random, 0, 1), between(random, 0, 1)});
      widths[axis] = {between(random, 0, reach), between(random, 0, reach)};
      const PadOptions options{.mode = static_cast<PadMode>(between(random, 0, 4)), .value = 7};
      fused = lazy::pad(fused, widths, options);
      expected = pad(expected, widths, options);
    } else {
      Dims shape = expected.shape();
      shape[axis] = between(random, 1, reach);
      const Array other = random_view(random, shape, expected.dtype());
      fused = lazy::concat({other, fused}, {axis});
      expected = concat({other, expected}, {axis});
    }
  }
};
SENNIT_INSTANTIATE(Seams, cpu_targets);

TEST_P(Seams, GiveWhatTheEagerCallsGive) {
  treat_as_large();
  Random random = seeded(1);
  for (int i = 0; i < 200; ++i) {
    cpu::limits().generates_code = i % 4 != 0;
    const DType type = std::array{uint8, int32, float64, complex64}[between(random, 0, 3)];
    Dims shape = random_shape(random, static_cast<int>(between(random, 1, 3)), 300);
    // Only long runs are cut.
    shape[between(random, 0, shape.size() - 1)] = between(random, 90, 200);
    Array expected = random_view(random, shape, type);
    Expr fused = expected;
    for (i64 moves = between(random, 1, 3); moves > 0; --moves)
      move_at_random(random, fused, expected);
    const Layout layout = random_layout(random, type, expected.shape(), 70);
    const Array out = copy(fused, layout.over(random_bytes(random, layout.buffer_bytes)));
    ASSERT_TRUE(same_bytes(copy(out), expected)) << i << ": " << to_string(expected.shape());
  }
}

TEST_P(Seams, ServeStencilsWithMorePointsThanAPassHasOperands) {
  treat_as_large();
  const Array x = arange(0, 10 * 12 * 120, 1, int32, Device()).reshape({10, 12, 120});
  for (const i64 points : {7, 27}) {
    Expr fused = x;
    Array expected = x;
    for (i64 i = 0; i < points; ++i) {
      const Dims shift{i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1};
      fused = fused + lazy::roll(x, shift, {.axis = Dims{0, 1, 2}});
      expected = expected + roll(x, shift, {.axis = Dims{0, 1, 2}});
    }
    EXPECT_TRUE(same_bytes(Array(fused), expected)) << points;
  }
}

TEST_P(Seams, ServeWindowsOfAPaddedBatch) {
  treat_as_large();
  Random random = seeded(2);
  for (const i64 width : {20, 130}) {
    for (const PadMode mode : {PadMode::constant, PadMode::reflect}) {
      const Array x = random_values(random, {3, 40, width}, int32);
      const auto blurred = [&](const Expr& padded) {
        Expr total = x;
        for (i64 i = 0; i < 9; ++i) {
          total =
              total + expr::viewed(padded, [&](const Array& whole) {
                        return whole.slice(1, {i / 3, i / 3 + 40}).slice(2, {i % 3, i % 3 + width});
                      }) * i;
        }
        return Array(total);
      };
      const std::vector<PadWidth> widths{{0, 0}, {1, 1}, {1, 1}};
      EXPECT_TRUE(same_bytes(blurred(lazy::pad(x, widths, {.mode = mode})),
                             blurred(pad(x, widths, {.mode = mode}))));
    }
  }
}

// Indices that wrap around in a narrow type are not affine, though their formula looks so.
TEST_P(Seams, FollowIndicesOnlyWhileTheyFitTheirType) {
  treat_as_large();
  const Array x = arange(0, 1000, 1, float32, Device());
  for (const DType type : {uint8, int8, int16, int64}) {
    const Expr places = astype(expr::coordinates({900}, 0), type);
    // The first wraps around often, and the second leaves runs that are long enough to cut.
    for (const Expr& indices : {places * 100 - 3, places + 3}) {
      const Array stored = copy(indices, empty({900}, type, Device()));
      EXPECT_TRUE(same_bytes(Array(lazy::take(x, indices, {.mode = IndexMode::clip})),
                             take(x, stored, {.mode = IndexMode::clip})))
          << to_string(type);
    }
  }
}

TEST_P(Seams, LeaveNoGatherInTheInterior) {
  treat_as_large();
  // This program gathers x[max(column - 1, 0)], as a pad by the edge does.
  using expr::none;
  using expr::Op;
  const expr::Program program{.code = {{Op::position, int64, 0, 0},
                                       {Op::scalar, int64, 0, 0},
                                       {Op::scalar, int64, 0, 1},
                                       {Op::subtract, int64, 0, none, {0, 1, none}},
                                       {Op::maximum, int64, 0, none, {3, 2, none}},
                                       {Op::gather, uint8, 0, 1, {4, none, none}}},
                              .sinks = {{.value = 5}},
                              .operand_types = {uint8, uint8, uint8},
                              .scalars = 2};
  const std::array<u64, 2> scalars{1, 0};
  expr::Pass whole(program, scalars, {1000});
  whole.arrays = {};
  whole.at = {Placement{0, {1}}, Placement{5000, {0}}, Placement{9000, {1}}};
  std::vector<std::array<i64, 3>> parts;
  expr::host::split_at_seams(whole, [&](const expr::Pass& part) {
    const i64 gathers = std::ranges::count(part.program.code, Op::gather, &expr::Instruction::op);
    parts.push_back({part.at[part.program.inputs()].offset, part.shape[0], gathers});
  });
  EXPECT_THAT(parts, ElementsAre(ElementsAre(9001, 999, 0), ElementsAre(9000, 1, 1)));
}

}  // namespace
}  // namespace sennit::testing
