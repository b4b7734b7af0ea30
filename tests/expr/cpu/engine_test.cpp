// The CPU's generated kernels against its compiled loops, and its ways through a layout.
#include <sys/mman.h>

#include <numeric>

#include "cpu/instruction_set.hpp"
#include "expr/cpu/loops.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

#define FUNCTION [[maybe_unused]] inline
FUNCTION u64 join_words(u32 low, u32 high) { return u64{high} << 32 | low; }
#include "expr/integer_ops.h"
#undef FUNCTION

class Engine : public OnTarget {
 protected:
  /// Which of two NaNs an operation passes on is the compiler's choice.
  static Array with_plain_nans(const Array& values) {
    const Array same = copy(values);
    return is_floating(same.dtype()) ? Array(where(isnan(same), std::nan(""), same)) : same;
  }

  static void expect_same_bits(const std::vector<Expr>& formulas) {
    const std::vector<Array> generated = evaluate(formulas);
    cpu::limits().generates_code = false;
    const std::vector<Array> compiled = evaluate(formulas);
    for (std::size_t i = 0; i < formulas.size(); ++i)
      EXPECT_TRUE(same_bytes(with_plain_nans(generated[i]), with_plain_nans(compiled[i])))
          << "formula " << i;
    cpu::limits().generates_code = true;
  }

  /// Values that are hard to convert, in a random order. Their number is no multiple of a vector's.
  static Array shuffled(Random& random, DType type) {
    const Array all = telling_values(type);
    std::vector<i64> picks(3001);
    for (i64& pick : picks) pick = between(random, 0, all.size() - 1);
    return take(all, asarray(picks, Device()));
  }
};
SENNIT_INSTANTIATE(Engine, cpu_targets);

class GeneratedCode : public Engine {
  void SetUp() override {
    Engine::SetUp();
    if (cpu::instruction_set() == cpu::InstructionSet::other) GTEST_SKIP() << "it needs AVX2";
  }
};
SENNIT_INSTANTIATE(GeneratedCode, cpu_targets);

TEST_P(GeneratedCode, ConvertsAsTheLoopsDo) {
  for (const DType from : all_types) {
    if (is_complex(from)) continue;
    SCOPED_TRACE(to_string(from));
    const Array x = telling_values(from)[Slice{1}];
    for (const DType to : all_types) expect_same_bits({astype(x, to)});
  }
}

TEST_P(GeneratedCode, CalculatesAsTheLoopsDo) {
  Random random = seeded(1);
  for (const DType type :
       {int8, uint16, int32, uint32, int64, uint64, float16, bfloat16, float32, float64}) {
    SCOPED_TRACE(to_string(type));
    const Array a = shuffled(random, type);
    const Array b = shuffled(random, type);
    const Array wide = shuffled(random, float64);
    const Array narrow = shuffled(random, int16);
    std::vector<Expr> formulas{a + b,
                               a - b,
                               a * b,
                               a / b,
                               -a,
                               abs(a),
                               minimum(a, b),
                               maximum(a, b),
                               a<b, a <= b, a == b, a != b, a>
                                   b[7],
                               (a < b) | (b < 0),
                               where(a <= b, a, b),
                               where(a != b, wide, 1),
                               where(wide < 0, a, b),
                               where(narrow, a, b),
                               pow(a, 3) + b};
    if (is_floating(type)) {
      formulas.insert(formulas.end(), {sqrt(a), floor(a), ceil(a), round(a), trunc(a),
                                       copysign(a, b), signbit(a), exp(a - b) * a + sin(b)});
    } else {
      formulas.insert(formulas.end(), {a & b, a | b, a ^ b, a << b, a >> b, a << (b & 7),
                                       a >> (b & 63), floor_divide(a, b) + a});
    }
    for (const Expr& formula : formulas) expect_same_bits({formula});
    expect_same_bits(formulas);
  }
}

TEST_P(GeneratedCode, ExponentiatesAsTheLoopsDo) {
  for (const auto& [type, limit] : {std::pair(float32, 180.0), {float64, 1500.0}}) {
    const Array x = linspace(-limit, limit, 100'003, type, Device());
    expect_same_bits({exp(x), exp(astype(astype(x, bfloat16), type)) / (x - x[5])});
    expect_same_bits({exp(telling_values(type))});
  }
}

TEST_P(GeneratedCode, HoldsMoreValuesThanItHasRegisters) {
  Random random = seeded(2);
  const Array x = random_values(random, {14, 77}, float32);
  std::vector<Expr> terms;
  Expr total = x[0];
  for (int i = 0; i < 50; ++i) total = total + terms.emplace_back(x[i % 14] * (i + 0.5));
  for (const Expr& term : terms) total = where(total < term, term, total - term);
  expect_same_bits({total, astype(total, float64) + terms[3]});
}

TEST_P(Engine, GivesTheSameBitsForAnyLayout) {
  Random random = seeded(3);
  for (int i = 0; i < 60; ++i) {
    if (i == 30) treat_as_large();
    const Dims shape = random_shape(random, static_cast<int>(between(random, 1, 4)), 20'000);
    const auto operand = [&](DType type) {
      Dims own = shape;
      for (i64& length : own) length = chance(random, 25) ? 1 : length;
      const Layout layout = random_layout(random, type, own, 70);
      return broadcast_to(copy(random_values(random, own, type),
                               layout.over(random_bytes(random, layout.buffer_bytes))),
                          shape);
    };
    const std::array operands{operand(float32), operand(float64), operand(bfloat16),
                              operand(complex64)};
    const auto formulas = [](const Array& a, const Array& b, const Array& c, const Array& z) {
      return std::vector<Expr>{a * c + 1, exp(a) * sqrt(abs(c)) - b, where(c > 0, z * a, z), a < c};
    };
    const auto& [a, b, c, z] = operands;
    const std::vector<Array> expected = evaluate(formulas(copy(a), copy(b), copy(c), copy(z)));
    for (const bool generates : {true, false}) {
      cpu::limits().generates_code = generates;
      std::vector<Array> outputs;
      for (const Array& like : expected) {
        const Layout layout = random_layout(random, like.dtype(), shape, 70);
        outputs.push_back(layout.over(random_bytes(random, layout.buffer_bytes)));
      }
      evaluate(formulas(a, b, c, z), outputs);
      for (std::size_t k = 0; k < outputs.size(); ++k)
        ASSERT_TRUE(same_bytes(copy(outputs[k]), expected[k]))
            << to_string(shape) << ", formula " << k;
    }
  }
}

// The lengths leave tiles of one row or one column, and the inputs are turned in different ways.
TEST_P(Engine, CopiesTransposedInputsInTiles) {
  Random random = seeded(7);
  for (int i = 0; i < 40; ++i) {
    cpu::limits() = {.cache_bytes = between(random, 0, 8) * 256 * KiB, .task_bytes = 256};
    const auto length = [&] { return std::array{16, 33, 65, 129}[between(random, 0, 3)]; };
    const Dims shape{between(random, 1, 20), length(), length()};
    const auto turned = [&](const Dims& own, const Dims& order, DType type) {
      const Array x = random_values(random, permuted(own, order), type).permute(order);
      return chance(random, 25) ? x.slice(1, {.step = -1}) : x;
    };
    const Array a = turned(shape, {0, 2, 1}, float32);
    const Array b = turned(shape, {2, 1, 0}, i % 2 == 0 ? int8 : complex64);
    const Array c = turned({1, shape[1], shape[2]}, {0, 2, 1}, float64);
    const Array plain = random_values(random, shape, float32);
    const Array expected = (plain + copy(a)) * copy(b) - copy(c);
    ASSERT_TRUE(same_bytes(copy((plain + a) * b - c, empty_like(expected)), expected))
        << to_string(shape);
    const Array broadcast = plain * copy(c);
    ASSERT_TRUE(same_bytes(copy(plain * c, empty_like(broadcast)), broadcast)) << to_string(shape);
  }
}

// The SIMD forms are called through pointers, so nothing else checks their calling convention.
TEST_P(Engine, CallsTheSlowFunctionsWithTheRightArguments) {
  for (const DType type : {float32, float64}) {
    const Array x = linspace(0.1, 3, 77, type, Device());
    const std::vector<double> given = reals(x);
    const auto expect_close = [&](const Array& result, double (*function)(double)) {
      const std::vector<double> found = reals(result);
      for (std::size_t i = 0; i < given.size(); ++i)
        ASSERT_NEAR(found[i], function(given[i]), 1e-5) << to_string(type) << " " << given[i];
    };
    expect_close(exp(x), [](double a) { return std::exp(a); });
    expect_close(log(x), [](double a) { return std::log(a); });
    expect_close(tanh(x), [](double a) { return std::tanh(a); });
    expect_close(atan2(x, 2), [](double a) { return std::atan2(a, 2); });
    expect_close(pow(1.5, x), [](double a) { return std::pow(1.5, a); });
  }
}

// Pieces of a row that a roll leaves whole are read in place, and the others are gathered.
TEST_P(Engine, ReadsLongRolledRowsInPlace) {
  Random random = seeded(6);
  for (const DType type : {int8, float16, float32, complex128}) {
    for (const bool generates : {true, false}) {
      cpu::limits().generates_code = generates;
      const Array x = random_values(random, {5, 2100}, type);
      const Array shifted = roll(x, {700}, {.axis = 1});
      const Expr rolled = lazy::roll(x, {700}, {.axis = 1});
      EXPECT_TRUE(same_bytes(Array(rolled), shifted));
      EXPECT_TRUE(same_bytes(Array(rolled * x + lazy::roll(x, {1, -3}, {.axis = Dims{0, 1}})),
                             Array(shifted * x + roll(x, {1, -3}, {.axis = Dims{0, 1}}))));
    }
  }
}

TEST_P(Engine, ReducesAlongAnyAxes) {
  Random random = seeded(4);
  for (int i = 0; i < 150; ++i) {
    if (i == 75) treat_as_large();
    const Dims shape = random_shape(random, static_cast<int>(between(random, 1, 4)), 100'000);
    const Layout layout = random_layout(random, i % 2 == 0 ? float32 : float64, shape, 80);
    const Array x = copy(random_bytes(random, product(shape)).reshape(shape) & 15,
                         layout.over(random_bytes(random, layout.buffer_bytes)));
    Dims axes;
    Dims kept = shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (chance(random, 50)) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
    if (x.size() == 0) continue;
    const std::vector<double> all = reals(x);
    const auto places =
        broadcast_to(arange(0, product(kept), 1, int64, Device()).reshape(kept), shape)
            .to_vector<i64>();
    std::vector<double> sums(product(kept));
    std::vector<double> least(product(kept), 15);
    for (std::size_t k = 0; k < all.size(); ++k) {
      sums[places[k]] += all[k];
      least[places[k]] = std::min(least[places[k]], all[k]);
    }
    const std::vector<Array> found = evaluate({sum(x, {.axis = axes}), min(x, {.axis = axes})});
    ASSERT_TRUE(reals(found[0]) == sums && reals(found[1]) == least)
        << to_string(shape) << " along " << to_string(axes);
  }
}

TEST_P(Engine, PoolsSmallWindows) {
  Random random = seeded(8);
  for (int i = 0; i < 40; ++i) {
    const DType type = std::array{uint8, int64, bfloat16, float32}[i % 4];
    const Dims shape{between(random, 1, 9), between(random, 2, 3), between(random, 2, 150),
                     between(random, 2, 3), between(random, 1, 3)};
    const Layout layout = random_layout(random, type, shape, 30);
    // Small whole numbers have the same sums in any order.
    const Array x = copy(random_values(random, shape, uint8) % 4,
                         layout.over(random_bytes(random, layout.buffer_bytes)));
    const Array y = is_floating(type) ? Array(where(x == 3, std::nan(""), x)) : x;
    const auto pooled = [&] {
      const Dims axes{1, 3};
      return std::vector<Array>{with_plain_nans(max(y, {.axis = axes})),
                                min(x * x[0], {.axis = axes}), mean(x, {.axis = axes}),
                                prod(x + 1, {.axis = axes})};
    };
    cpu::limits().task_bytes = GiB;
    const std::vector<Array> expected = pooled();
    treat_as_large();
    cpu::limits().generates_code = i % 3 != 0;
    const std::vector<Array> actual = pooled();
    for (std::size_t k = 0; k < actual.size(); ++k)
      ASSERT_TRUE(same_bytes(copy(actual[k]), copy(expected[k]))) << to_string(shape) << ", " << k;
  }
}

TEST_P(Engine, KeepsRowsInTilesAndStillRescuesThem) {
  Random random = seeded(5);
  for (const auto& [shape, axis] :
       {std::pair(Dims{900, 3}, 1), {{400, 21}, 1}, {{50, 700}, 1}, {{9, 5, 333}, 1}}) {
    const Array x = random_values(random, shape, float64);
    // One tile's squares overflow, so that it alone needs the fallback sums.
    x[7] *= 1e200;
    const auto formulas = [&, axis = axis] {
      const ReduceOptions rows{.axis = axis, .keepdims = true};
      const Expr e = exp(x - max(x, rows));
      const Expr spread = stddev(x, {.axis = axis, .keepdims = true});
      return std::vector<Array>{e / sum(e, {.axis = axis, .keepdims = true}),
                                (x - mean(x, rows)) / spread, spread};
    };
    cpu::limits().task_bytes = GiB;
    const std::vector<Array> whole = formulas();
    cpu::limits() = {.cache_bytes = 0, .task_bytes = KiB};
    const std::vector<Array> tiled = formulas();
    for (std::size_t k = 0; k < whole.size(); ++k)
      EXPECT_TRUE(allclose(tiled[k], whole[k], {.rtol = 1e-12, .atol = 1e-14}))
          << to_string(shape) << ", formula " << k;
  }
}

TEST_P(Engine, DrawsWhatTheScalarGeneratorsDo) {
  constexpr u64 stream = 0x1234'5678'9ABC'DEF0;
  constexpr u64 key = 0xFEDC'BA98'7654'3211;
  const std::array generators{std::pair(expr::Op::random_bits, &philox),
                              std::pair(expr::Op::random_pair, &philox_pair),
                              std::pair(expr::Op::random_word, &philox_word)};
  for (const auto& [op, generator] : generators) {
    // The last run carries into the high word of a block's counter.
    for (const u64 first : {u64{0}, u64{1}, u64{6}, u64{3}, (u64{1} << 34) - 41}) {
      for (const i64 count : {16, 48, 64, 512}) {
        for (const u64 jump : {0, 5}) {
          std::vector<u64> values(count);
          std::iota(values.begin(), values.end(), first);
          values.back() += jump;
          std::vector<u64> expected = values;
          for (u64& each : expected) each = generator(each, stream, key);
          expr::host::loop_for(op, uint64)(values.data(), std::vector(count, stream).data(),
                                           std::vector(count, key).data(), values.data(), count);
          ASSERT_EQ(values, expected) << count << " from " << first << ", with a jump of " << jump;
        }
      }
    }
  }
}

// A sanitizer cannot see into generated code, but the processor refuses a page that is not mapped.
TEST_P(Engine, TouchesNothingPastAnArray) {
  constexpr i64 page = 64 * KiB;
  auto* memory = static_cast<std::byte*>(
      ::mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(::mprotect(memory + page, page, PROT_NONE), 0);
  for (const DType type : {uint8, float16, bfloat16, float32, float64}) {
    for (i64 count = 1; count < 36; ++count) {
      const Array x = wrap(memory + page - count * size_of(type), {count}, type, Device());
      copy(1, x);
      x += x;
      x += astype(astype(x, float64) * 2, type);
      ASSERT_EQ(sum(x).item<i64>(), 6 * count) << to_string(type);
    }
  }
  ::munmap(memory, 2 * page);
}

}  // namespace
}  // namespace sennit::testing
