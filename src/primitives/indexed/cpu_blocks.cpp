#include "primitives/indexed/cpu_blocks.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/addresses.hpp"
#include "primitives/indexed/reduction.hpp"

namespace sennit::primitives {
namespace {

template <class T>
T load_unaligned(const std::byte* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof(T));
  return value;
}

template <class I>
void widen_indices(const std::byte* first, i64 step, i64 count, i64* out) {
  const auto widen = [&](auto distance) {
    for (i64 i = 0; i < count; ++i) {
      const I index = load_unaligned<I>(first + i * distance);
      // An index past int64 is out of range, not negative.
      out[i] = std::is_same_v<I, u64> ? std::min<u64>(index, max_bytes) : index;
    }
  };
  if (step == sizeof(I)) return widen(std::integral_constant<i64, sizeof(I)>());
  widen(step);
}

template <i64 bytes, Direction direction>
struct Move {
  static constexpr i64 size = bytes;

  static void apply(std::byte* indexed, std::byte* dense) {
    if (direction == Direction::gather) std::memcpy(dense, indexed, size);
    if (direction == Direction::scatter) std::memcpy(indexed, dense, size);
  }
  static void apply_all(std::byte* indexed, std::byte* dense, i64 step) {
    if (direction == Direction::scatter) return apply(indexed, dense + (block_length - 1) * step);
    for (i64 i = 0; i < block_length; ++i) apply(indexed, dense + i * step);
  }
};

template <class T, class Combine>
struct Update {
  static constexpr i64 size = sizeof(T);

  static void update(std::byte* indexed, T value) {
    value = Combine()(load_unaligned<T>(indexed), value);
    std::memcpy(indexed, &value, size);
  }
  static void apply(std::byte* indexed, std::byte* dense) {
    update(indexed, load_unaligned<T>(dense));
  }
  /// Applies a whole block whose indices are all equal. The values are combined first, since
  /// updates of one element would each wait for the last to be stored.
  static void apply_all(std::byte* indexed, std::byte* dense, i64 step) {
    update(indexed, combine_all(block_length, Combine(),
                                [&](i64 i) { return load_unaligned<T>(dense + i * step); }));
  }
};

/// How many items ahead the indexed array is prefetched.
constexpr i64 elements_ahead = 48;
constexpr i64 rows_ahead = 8;
/// The processor's own prefetcher takes over after this much of a row.
constexpr i64 prefetched_row_bytes = 512;

template <class Action>
void run_rows(const IndexedBlock& given) {
  const IndexedBlock block = given;  // a copy, which stores through byte pointers cannot alias
  const auto [positions, chosen, count, is_uniform] = block.positions;
  const auto item = [chosen = chosen](i64 k) { return chosen != nullptr ? chosen[k] : k; };
  const auto row_of = [&, positions = positions](i64 i) {
    return block.indexed + i * block.indexed_step + positions[i] * block.stride;
  };
  const bool adjacent = block.indexed_row_step == Action::size;
  const i64 prefetched =
      adjacent ? std::min(block.row_length * Action::size, prefetched_row_bytes) : 1;
  const i64 ahead = prefetched <= cpu::cache_line ? elements_ahead / 2 : rows_ahead;
  for (i64 k = 0; k < count; ++k) {
    if (block.prefetches && k + ahead < count) {
      const i64 later = cpu::address_of(row_of(item(k + ahead)));
      cpu::prefetch(later, prefetched);
      cpu::prefetch_line(later + prefetched - 1);
    }
    std::byte* __restrict indexed = row_of(item(k));
    std::byte* __restrict dense = block.dense + item(k) * block.dense_step;
    if (adjacent && block.dense_row_step == Action::size && block.row_length >= 8) {
      for (i64 j = 0; j < block.row_length; ++j)
        Action::apply(indexed + j * Action::size, dense + j * Action::size);
    } else {
      for (i64 j = 0; j < block.row_length; ++j)
        Action::apply(indexed + j * block.indexed_row_step, dense + j * block.dense_row_step);
    }
  }
}

template <class Action>
void run_block(const IndexedBlock& given) {
  if (given.row_length > 1) return run_rows<Action>(given);
  const IndexedBlock block = given;
  const i64* positions = block.positions.values;
  const u16* chosen = block.positions.chosen;
  const i64 count = block.positions.count;
  if (block.positions.is_uniform && block.indexed_step == 0) {
    return Action::apply_all(block.indexed + positions[0] * block.stride, block.dense,
                             block.dense_step);
  }
  const auto run = [&](const auto& item, auto indexed_step) {
    const auto place = [&](i64 i) {
      return block.indexed + i * indexed_step + positions[i] * block.stride;
    };
    const auto apply = [&](i64 i) { Action::apply(place(i), block.dense + i * block.dense_step); };
    const auto prefetch = [&](i64 k) { cpu::prefetch_line(cpu::address_of(place(item(k)))); };
    if (block.prefetches) {
      for (i64 early = 0; early < std::min(elements_ahead, count); ++early) prefetch(early);
    }
    constexpr i64 group = cpu::cache_line / sizeof(i64);
    i64 k = 0;
    i64 indices_fetched = 0;
    for (; k + group <= count; k += group) {
      // Prefetch the next block's indices, since memory would otherwise be idle until they are
      // checked.
      for (; indices_fetched <= item(k); indices_fetched += group)
        cpu::prefetch_line(block.next_indices + indices_fetched * block.index_step);
      if (block.prefetches && k + elements_ahead + group <= count) {
        for (i64 i = 0; i < group; ++i) prefetch(k + elements_ahead + i);
      }
      for (i64 i = 0; i < group; ++i) apply(item(k + i));
    }
#pragma GCC unroll 1
    for (; k < count; ++k) apply(item(k));
  };
  const auto itself = [](i64 k) { return k; };
  if (chosen != nullptr) return run([&](i64 k) { return chosen[k]; }, block.indexed_step);
  if (block.indexed_step != 0) return run(itself, block.indexed_step);
  run(itself, std::integral_constant<i64, 0>());
}

}  // namespace

IndexReader::IndexReader(const Walk& walk, Outside outside, Range owned)
    : type_(walk.index_array->dtype()),
      length_(walk.length),
      clips_(outside == Outside::clip),
      owned_(owned) {}

const i64* IndexReader::widened(const std::byte* first, i64 step, i64 count) {
  switch (type_) {
    case DType::int8: widen_indices<i8>(first, step, count, buffer_); break;
    case DType::int16: widen_indices<i16>(first, step, count, buffer_); break;
    case DType::int32: widen_indices<i32>(first, step, count, buffer_); break;
    case DType::uint8: widen_indices<u8>(first, step, count, buffer_); break;
    case DType::uint16: widen_indices<u16>(first, step, count, buffer_); break;
    case DType::uint32: widen_indices<u32>(first, step, count, buffer_); break;
    case DType::uint64: widen_indices<u64>(first, step, count, buffer_); break;
    default:
      if (step == sizeof(i64) && cpu::address_of(first) % alignof(i64) == 0)
        return reinterpret_cast<const i64*>(first);
      widen_indices<i64>(first, step, count, buffer_);
  }
  return buffer_;
}

Positions IndexReader::read(const std::byte* first, i64 step, i64 count) {
  const i64* indices = widened(first, step, count);
  const auto is_any_outside = [&](Range range) {
    return primitives::is_any_outside({indices, indices + count}, range);
  };
  const auto is_owned = [owned = owned_](i64 index) {
    return static_cast<u64>(index) - owned.begin < static_cast<u64>(owned.size());
  };
  if (is_owned(indices[0]) && is_owned(indices[count - 1]) && !is_any_outside(owned_)) {
    const bool is_uniform = count == block_length && indices[0] == indices[count - 1] &&
                            !is_any_outside({indices[0], indices[0] + 1});
    return {indices, nullptr, count, is_uniform};
  }
  // If the indices are sorted, most blocks belong wholly to other threads, and are skipped here.
  for (const Range others : {Range{0, owned_.begin}, Range{owned_.end, length_}}) {
    const auto has = [&](i64 index) { return index >= others.begin && index < others.end; };
    if (has(indices[0]) && has(indices[count / 2]) && has(indices[count - 1]) &&
        !is_any_outside(others)) {
      return {indices, chosen_, 0, false};
    }
  }
  if (is_any_outside({0, length_})) {
    const i64 length = length_;
    bool met_outside = false;
    for (i64 i = 0; i < count; ++i) {
      const i64 position = indices[i] + (indices[i] >> 63 & length);
      met_outside |= static_cast<u64>(position) >= static_cast<u64>(length);
      buffer_[i] = clips_ ? std::clamp<i64>(position, 0, length - 1) : position;
    }
    met_outside_ |= met_outside && !clips_;
    indices = buffer_;
  }
  const i64 used = list_inside({indices, indices + count}, owned_, chosen_);
  return {indices, used == count ? nullptr : chosen_, used, false};
}

BlockKernel moving_kernel(i64 size, Direction direction) {
  BlockKernel kernel = nullptr;
  visit_size(size, [&](auto bytes) {
    kernel = direction == Direction::gather ? run_block<Move<bytes, Direction::gather>>
                                            : run_block<Move<bytes, Direction::scatter>>;
  });
  return kernel;
}

BlockKernel combining_kernel(DType type, Reduce reduce) {
  return visit_reduction(type, reduce, []<class T, class Combine>(T, Combine) -> BlockKernel {
    return run_block<Update<T, Combine>>;
  });
}

}  // namespace sennit::primitives
