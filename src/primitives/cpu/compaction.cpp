// Compactions on the CPU, 64 elements to a word of bits.
#include <bit>
#include <cstring>

#include "cpu/addresses.hpp"
#include "cpu/streamer.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "primitives/ordered_jobs.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "primitives/cpu/compaction.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "primitives/cpu/compress-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::primitives::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr i64 word_bits = 64;
constexpr i64 prefetch_bytes = 4 * KiB;

/// A bit for each of 64 elements, which is set if it is chosen. With `run_starts`, the element
/// before them is read too.
template <class Bits, bool run_starts>
u64 marks_of(const Bits* x, KeyOrder order, bool is_float, bool equal_nan) {
  const hn::CappedTag<Bits, word_bits> d;
  const hn::RebindToSigned<decltype(d)> signed_lanes;
  const auto magnitude = hn::Set(d, static_cast<Bits>(~order.sign));
  u64 word = 0;
  for (std::size_t i = 0; i < word_bits; i += hn::Lanes(d)) {
    const auto bits = hn::LoadU(d, x + i);
    auto is_skipped = hn::Eq(hn::And(bits, magnitude), hn::Zero(d));
    if constexpr (run_starts) {
      const auto before = hn::LoadU(d, x + i - 1);
      if (is_float) {
        const auto infinity =
            hn::BitCast(signed_lanes, hn::Set(d, static_cast<Bits>(order.infinity)));
        const auto is_nan = hn::RebindMask(
            d, hn::Gt(hn::BitCast(signed_lanes, hn::And(bits, magnitude)), infinity));
        const auto was_nan = hn::RebindMask(
            d, hn::Gt(hn::BitCast(signed_lanes, hn::And(before, magnitude)), infinity));
        is_skipped = hn::Or(hn::AndNot(is_nan, hn::Eq(bits, before)),
                            hn::Eq(hn::And(hn::Or(bits, before), magnitude), hn::Zero(d)));
        if (equal_nan) is_skipped = hn::Or(is_skipped, hn::And(is_nan, was_nan));
      } else {
        is_skipped = hn::Eq(bits, before);
      }
    }
    u64 part = 0;
    hn::StoreMaskBits(d, is_skipped, reinterpret_cast<u8*>(&part));
    word |= part << i;
  }
  return ~word;
}

template <class Bits, bool run_starts>
void mark_tiles(const MarkJob& job, Range tiles) {
  const auto* x = reinterpret_cast<const Bits*>(bytes_of(job.x));
  auto* words = reinterpret_cast<u64*>(bytes_of(job.bits));
  const i64 size = job.x.size();
  const i64 tile_size = compaction_tile(Device());
  const KeyOrder order = key_order(job.x.dtype());
  const bool is_float = is_floating(job.x.dtype());
  for (i64 tile = tiles.begin; tile < tiles.end; ++tile) {
    int count = 0;
    for (i64 first = tile * tile_size; first < (tile + 1) * tile_size; first += word_bits) {
      u64 word = 0;
      if (first > 0 && first + word_bits <= size) {
        cpu::prefetch(cpu::address_of(x, first) + prefetch_bytes, word_bits * sizeof(Bits));
        word = marks_of<Bits, run_starts>(x + first, order, is_float, job.equal_nan);
      } else if (first < size) {
        const i64 present = std::min(word_bits, size - first);
        Bits padded[word_bits + 1] = {first > 0 ? x[first - 1] : Bits()};
        std::copy_n(x + first, present, padded + 1);
        word = marks_of<Bits, run_starts>(padded + 1, order, is_float, job.equal_nan);
        word = (word | u64{run_starts && first == 0}) & ~u64{0} >> (word_bits - present);
      }
      words[first / word_bits] = word;
      count += std::popcount(word);
    }
    job.counts.data<i32>()[tile] = count;
  }
}

void mark_range(const MarkJob& job, Range tiles) {
  visit_key_type(job.x.dtype(), [&](auto bits, auto /*is_float*/) {
    using Bits = decltype(bits);
    job.run_starts ? mark_tiles<Bits, true>(job, tiles) : mark_tiles<Bits, false>(job, tiles);
  });
}

/// Appends those of 64 elements whose bits are set in `word`. Without a source, it appends their
/// positions, counted from `first`. It may write up to a SIMD vector past the end.
template <class T, bool has_source>
T* append_chosen(u64 word, const T* x, i64 first, bool is_whole, T* to) {
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    const CompressTag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    // Compressing a SIMD vector costs about as much as copying one element, so it pays if the
    // average vector holds more than one chosen element.
    if (is_whole && lanes > 2 && std::popcount(word) * lanes > word_bits) {
      auto numbers = hn::Iota(d, static_cast<T>(first));
      for (std::size_t i = 0; i < word_bits; i += lanes) {
        const u64 part = word >> i & ((u64{1} << lanes) - 1);
        const auto values = has_source ? hn::LoadU(d, x + i) : numbers;
        store_chosen(values, part, to);
        to += std::popcount(part);
        numbers = hn::Add(numbers, hn::Set(d, static_cast<T>(lanes)));
      }
      return to;
    }
  }
  for (; word != 0; word &= word - 1) {
    if constexpr (has_source) {
      *to++ = x[std::countr_zero(word)];
    } else {
      *to++ = static_cast<T>(first + std::countr_zero(word));
    }
  }
  return to;
}

/// Appends the chosen elements' coordinates. `first` rises from call to call, so a coordinate
/// seldom needs a division.
template <class T>
class CoordinateWriter {
 public:
  explicit CoordinateWriter(const CompactJob& job) : stride_(job.stride), extent_(job.extent) {}

  T* append(u64 word, i64 first, T* to) {
    if (word == 0) return to;
    move_to(first);
    if (first + word_bits <= step_end_) {
      const int count = std::popcount(word);
      // Filling a fixed count takes only a few vector stores, and the buffer has room for the
      // excess.
      std::fill_n(to, word_bits, static_cast<T>(coordinate_));
      return to + count;
    }
    if (stride_ == 1 && coordinate_ + word_bits <= extent_)
      return append_chosen<T, false>(word, nullptr, coordinate_, true, to);
    for (; word != 0; word &= word - 1) {
      move_to(first + std::countr_zero(word));
      *to++ = static_cast<T>(coordinate_);
    }
    return to;
  }

 private:
  void move_to(i64 position) {
    if (position < step_end_) return;
    const i64 beyond = position - step_end_;
    const i64 steps = 1 + (stride_ == 1 ? beyond : beyond < stride_ ? 0 : beyond / stride_);
    step_end_ += steps * stride_;
    coordinate_ += steps;
    if (coordinate_ >= extent_) coordinate_ -= extent_;
    if (coordinate_ >= extent_) coordinate_ %= extent_;
  }

  i64 stride_;
  i64 extent_;
  /// The first position that has a later coordinate than `coordinate_`.
  i64 step_end_ = stride_;
  i64 coordinate_ = 0;
};

/// `append(word, first, to)` writes one word's results to a buffer, and returns their end.
template <class T, class Append>
void compact_tiles(const CompactJob& job, Range tiles, Append append) {
  constexpr i64 flushed_at = 2 * KiB / sizeof(T);
  const auto* words = reinterpret_cast<const u64*>(bytes_of(job.bits));
  const i64 tile_size = compaction_tile(Device());
  const i64 end = std::min(tiles.end * tile_size, job.size);
  const bool streams = job.out.nbytes() > cpu::limits().cache_bytes / 2;
  std::byte* out = bytes_of(job.out) + job.offsets.data<const i64>()[tiles.begin] * sizeof(T);
  cpu::Streamer streamer;
  T buffer[flushed_at + 2 * word_bits];
  T* to = buffer;
  for (i64 first = tiles.begin * tile_size; first < end; first += word_bits) {
    to = append(words[first / word_bits], first, to);
    if (to - buffer < flushed_at && first + word_bits < end) continue;
    const i64 bytes = (to - buffer) * sizeof(T);
    if (streams) {
      streamer.write(out, reinterpret_cast<const std::byte*>(buffer), bytes);
    } else {
      std::memcpy(out, buffer, static_cast<std::size_t>(bytes));
    }
    out += bytes;
    to = buffer;
  }
}

template <class T>
void compact_elements(const CompactJob& job, Range tiles) {
  const auto* x = reinterpret_cast<const T*>(bytes_of(*job.x));
  const auto* words = reinterpret_cast<const u64*>(bytes_of(job.bits));
  const i64 size = job.size;
  constexpr i64 sparse_lead = 64 * word_bits;
  // Prefetching every cache line wastes bandwidth if most hold no chosen element.
  const bool is_dense = job.out.size() * cpu::cache_line > size * i64{sizeof(T)};
  compact_tiles<T>(job, tiles, [&](u64 word, i64 first, T* to) {
    if (is_dense) {
      cpu::prefetch(cpu::address_of(x, first) + prefetch_bytes, word_bits * sizeof(T));
    } else if (const i64 later = first + sparse_lead; later < size) {
      for (u64 ahead = words[later / word_bits]; ahead != 0; ahead &= ahead - 1)
        cpu::prefetch_line(cpu::address_of(x, later + std::countr_zero(ahead)));
    }
    return append_chosen<T, true>(word, x + first, 0, first + word_bits <= size, to);
  });
}

template <class T>
void compact_positions(const CompactJob& job, Range tiles) {
  if (job.divides()) {
    CoordinateWriter<T> writer(job);
    return compact_tiles<T>(
        job, tiles, [&](u64 word, i64 first, T* to) { return writer.append(word, first, to); });
  }
  compact_tiles<T>(job, tiles, [](u64 word, i64 first, T* to) {
    return append_chosen<T, false>(word, nullptr, first, true, to);
  });
}

void compact_range(const CompactJob& job, Range tiles) {
  switch (size_of(job.out.dtype())) {
    case 1: return compact_elements<u8>(job, tiles);
    case 2: return compact_elements<u16>(job, tiles);
    case 4: return job.x ? compact_elements<u32>(job, tiles) : compact_positions<u32>(job, tiles);
    case 8: return job.x ? compact_elements<u64>(job, tiles) : compact_positions<u64>(job, tiles);
    default: return compact_elements<std::array<u64, 2>>(job, tiles);
  }
}

}  // namespace sennit::primitives::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::primitives {

HWY_EXPORT(mark_range);
HWY_EXPORT(compact_range);

void mark_on_cpu(const MarkJob& job) {
  cpu::parallel_ranges(job.counts.size(), job.x.nbytes(), [&](Range tiles) {
    HWY_DYNAMIC_DISPATCH(mark_range)(job, tiles);
  });
}

void compact_on_cpu(const CompactJob& job) {
  cpu::parallel_ranges(job.offsets.size() - 1, job.bits.nbytes() + 2 * job.out.nbytes(),
                       [&](Range tiles) {
                         HWY_DYNAMIC_DISPATCH(compact_range)
                         (job, tiles);
                       });
}

}  // namespace sennit::primitives
#endif
