// Each 32-bit word is kept in the low half of a 64-bit lane. Compilers vectorise the scalar form
// with full 64-bit products, which are several times slower.
#include "expr/cpu/random_loops.hpp"

#include <algorithm>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expr/cpu/random_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::expr::host::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
Loop select_random_loop(Op /*op*/) { return nullptr; }
#else
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<u64> wide;
using Words = hn::Vec<decltype(wide)>;
constexpr i64 lanes = hn::MaxLanes(wide);
// Each round must wait for the previous round's products, so two vectors are interleaved to hide
// that latency.
constexpr i64 blocks_per_step = 2 * lanes;

/// A block's four words. The high halves of their lanes hold leftovers.
struct Block {
  Words a, b, c, d;
};

HWY_INLINE Words high_half(Words both) { return hn::ShiftRight<32>(both); }
HWY_INLINE Words low_half(Words both) { return both & hn::Set(wide, 0xFFFFFFFF); }
HWY_INLINE Words joined(Words low, Words high) { return low_half(low) | hn::ShiftLeft<32>(high); }

HWY_INLINE Words times(Words words, u32 factor) {
  const hn::Repartition<u32, decltype(wide)> narrow;
  return hn::MulEven(hn::BitCast(narrow, words), hn::Set(narrow, factor));
}

HWY_INLINE Block philox_blocks(Words counters, u64 stream, u64 key) {
  Block block{counters, high_half(counters), hn::Set(wide, stream), hn::Set(wide, stream >> 32)};
  Words low_key = hn::Set(wide, key);
  Words high_key = high_half(low_key);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const Words of_a = times(block.a, 0xD2511F53U);
    const Words of_c = times(block.c, 0xCD9E8D57U);
    block = {high_half(of_c) ^ block.b ^ low_key, of_c, high_half(of_a) ^ block.d ^ high_key, of_a};
    low_key += hn::Set(wide, 0x9E3779B9U);
    high_key += hn::Set(wide, 0xBB67AE85U);
  }
  return block;
}

/// Computes a whole block for each position, and keeps that position's part of it.
template <Op op>
void draw_each(const u64* positions, u64 stream, u64 key, u64* result, i64 count) {
  for (i64 first = 0; first < count; first += blocks_per_step) {
#pragma GCC unroll 2
    for (i64 i = first; i < first + blocks_per_step; i += lanes) {
      const Words position = hn::LoadU(wide, positions + i);
      const auto [a, b, c, d] = philox_blocks(
          op == Op::random_bits ? position : hn::ShiftRight<2>(position), stream, key);
      Words bits = joined(a, b);
      if (op != Op::random_bits)
        bits = hn::IfThenElse(hn::TestBit(position, hn::Set(wide, 2)), joined(c, d), bits);
      if (op == Op::random_word)
        bits = hn::IfThenElse(hn::TestBit(position, hn::Set(wide, 1)), high_half(bits),
                              low_half(bits));
      hn::StoreU(bits, wide, result + i);
    }
  }
}

/// Draws for consecutive positions, computing each block once for the four that share it.
template <Op op>
void draw_run(u64 position, u64 stream, u64 key, u64* result, i64 count) {
  constexpr i64 step = 4 * blocks_per_step;
  // The run may start and end within a block.
  for (i64 first = -static_cast<i64>(position % 4); first < count; first += step) {
    HWY_ALIGN u64 ragged[step];
    const bool is_whole = first >= 0 && first + step <= count;
    u64* const values = is_whole ? result + first : ragged;
#pragma GCC unroll 2
    for (i64 i = 0; i < step; i += 4 * lanes) {
      const u64 counter = (position + static_cast<u64>(first + i)) / 4;
      const auto [a, b, c, d] =
          philox_blocks(hn::Set(wide, counter) + hn::Iota(wide, 0), stream, key);
      if constexpr (op == Op::random_word) {
        hn::StoreInterleaved4(low_half(a), low_half(b), low_half(c), low_half(d), wide, values + i);
      } else {
        hn::StoreInterleaved4(joined(a, b), joined(a, b), joined(c, d), joined(c, d), wide,
                              values + i);
      }
    }
    if (is_whole) continue;
    const i64 begin = std::max<i64>(first, 0);
    std::copy_n(ragged + (begin - first), std::min(first + step, count) - begin, result + begin);
  }
}

bool are_consecutive(const u64* positions, i64 count) {
  u64 differences = 0;
  for (i64 i = 0; i < count; ++i)
    differences |= (positions[i] - positions[0]) ^ static_cast<u64>(i);
  return differences == 0;
}

template <Op op>
void random_loop(const void* a, const void* b, const void* c, void* result, i64 count) {
  const auto* positions = static_cast<const u64*>(a);
  // A draw has one stream and one key for all of its elements.
  const u64 stream = *static_cast<const u64*>(b);
  const u64 key = *static_cast<const u64*>(c);
  if constexpr (op != Op::random_bits) {
    if (are_consecutive(positions, count))
      return draw_run<op>(positions[0], stream, key, static_cast<u64*>(result), count);
  }
  draw_each<op>(positions, stream, key, static_cast<u64*>(result), count);
}

}  // namespace

Loop select_random_loop(Op op) {
  switch (op) {
    case Op::random_bits: return random_loop<Op::random_bits>;
    case Op::random_pair: return random_loop<Op::random_pair>;
    case Op::random_word: return random_loop<Op::random_word>;
    default: return nullptr;
  }
}
#endif

}  // namespace sennit::expr::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::expr::host {

HWY_EXPORT(select_random_loop);

Loop random_loop_for(Op op) { return HWY_DYNAMIC_DISPATCH(select_random_loop)(op); }

}  // namespace sennit::expr::host
#endif
