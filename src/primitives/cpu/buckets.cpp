// A counting sort in which each thread owns a range of the keys, and reads only the blocks that
// hold some of them. So threads share no counter, need no tables of their own, and keep the order
// stable.
#include <array>
#include <cstring>
#include <numeric>

#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {
namespace {

template <class Key, class Position>
class CountingSort {
 public:
  CountingSort(const Array& keys, i64 count)
      : keys_(reinterpret_cast<const Key*>(bytes_of(keys))),
        size_(keys.size()),
        count_(count),
        parts_(std::clamp<i64>(keys.nbytes() / cpu::limits().task_bytes, 1, cpu::thread_count())),
        block_keys_(ceil_div(size_, block_size)) {}

  Buckets run(const std::vector<Array>& payloads) {
    survey_blocks();
    Buckets buckets{offsets_from_counts(count_keys(), dtype_of<Position>()), {}, payloads};
    if (std::ranges::all_of(block_keys_, &BlockKeys::is_sorted)) return buckets;

    buckets.order = empty({size_}, dtype_of<Position>(), Device());
    std::vector<Array> sources;
    for (Array& payload : buckets.payloads) {
      sources.push_back(dense(payload));
      payload = empty({size_}, payload.dtype(), Device());
    }
    place(sources, buckets);
    return buckets;
  }

 private:
  static constexpr i64 block_size = 2048;
  /// How many elements ahead a random access is prefetched.
  static constexpr i64 prefetch_distance = 24;

  struct BlockKeys {
    Key least;
    Key greatest;
    /// Whether no key is less than the one before it, which may be in the block before.
    bool is_sorted;
  };

  /// The elements of a block whose keys a thread owns, in order. The arrays are longer than a
  /// block, since prefetching reads ahead in them.
  struct Chosen {
    i64 first = 0;
    i64 count = 0;
    std::array<u16, block_size + prefetch_distance> within{};
    std::array<Position, block_size + prefetch_distance> destinations{};
  };

  void survey_blocks() {
    cpu::parallel_ranges(std::ssize(block_keys_), size_ * i64{sizeof(Key)}, [&](Range blocks) {
      for (i64 block = blocks.begin; block < blocks.end; ++block) {
        const i64 first = block * block_size;
        const i64 end = std::min(first + block_size, size_);
        Key least = keys_[first];
        Key greatest = least;
        Key decreases = first > 0 && least < keys_[first - 1] ? 1 : 0;
        for (i64 i = first + 1; i < end; ++i) {
          least = std::min(least, keys_[i]);
          greatest = std::max(greatest, keys_[i]);
          decreases |= keys_[i] < keys_[i - 1] ? 1 : 0;
        }
        block_keys_[block] = {least, greatest, decreases == 0};
      }
    });
  }

  /// Visits the blocks that have keys in `owned`. A block whose keys are all owned and near each
  /// other goes to `visit_local(Range)`. For any other, `visit_chosen(Chosen&)` gets the owned
  /// elements.
  template <class Local, class Scattered>
  void for_each_block(Range owned, const Local& visit_local, const Scattered& visit_chosen) const {
    Chosen chosen;
    for (i64 block = 0; block < std::ssize(block_keys_); ++block) {
      const BlockKeys& extent = block_keys_[block];
      if (extent.greatest < owned.begin || extent.least >= owned.end) continue;
      chosen.first = block * block_size;
      chosen.count = std::min(block_size, size_ - chosen.first);
      if (extent.least >= owned.begin && extent.greatest < owned.end &&
          extent.greatest - extent.least <= count_ / 2) {
        visit_local(Range{chosen.first, chosen.first + chosen.count});
        continue;
      }
      chosen.count = choose(owned, chosen);
      visit_chosen(chosen);
    }
  }

  i64 choose(Range owned, Chosen& chosen) const {
    const Key* keys = keys_ + chosen.first;
    i64 found = 0;
    for (i64 i = 0, count = chosen.count; i < count; ++i) {
      chosen.within[found] = static_cast<u16>(i);
      found += static_cast<u64>(keys[i] - owned.begin) < static_cast<u64>(owned.size()) ? 1 : 0;
    }
    return found;
  }

  /// Increments each chosen key's counter, and records its old value as the element's destination.
  void advance(Position* counters, Chosen& chosen) const {
    const Key* keys = keys_ + chosen.first;
    for (i64 i = 0, count = chosen.count; i < count; ++i) {
      if (i + prefetch_distance < count)
        __builtin_prefetch(counters + keys[chosen.within[i + prefetch_distance]], 1);
      chosen.destinations[i] = counters[keys[chosen.within[i]]]++;
    }
  }

  Array count_keys() const {
    Array counts = zeros({count_}, dtype_of<Position>(), Device());
    const i64 share = ceil_div(count_, parts_);
    cpu::parallel_for(parts_, [&, counters = counts.data<Position>()](i64 part) {
      for_each_block(
          {part * share, (part + 1) * share},
          [keys = keys_, counters](Range block) {
#pragma GCC unroll 4
            for (i64 i = block.begin; i < block.end; ++i) ++counters[keys[i]];
          },
          [&](Chosen& chosen) { advance(counters, chosen); });
    });
    return counts;
  }

  /// Places a block whose keys are near each other. The processor prefetches these accesses by
  /// itself.
  void place_local(Range block, Position* cursors, const std::vector<Array>& sources,
                   const Buckets& buckets) const {
    Position destinations[block_size];
    Position* const order = buckets.order->data<Position>();
    const Key* const keys = keys_ + block.begin;
    const i64 count = block.size();
#pragma GCC unroll 4
    for (i64 i = 0; i < count; ++i)
      order[destinations[i] = cursors[keys[i]]++] = static_cast<Position>(block.begin + i);
    for_each_payload(sources, buckets, block.begin,
                     [&destinations, count](auto* to, const auto* from, auto size) {
#pragma GCC unroll 4
                       for (i64 i = 0; i < count; ++i)
                         std::memcpy(to + destinations[i] * size, from + i * size, size);
                     });
  }

  void place_chosen(Chosen& chosen, Position* cursors, const std::vector<Array>& sources,
                    const Buckets& buckets) const {
    advance(cursors, chosen);
    Position* const order = buckets.order->data<Position>();
    for (i64 i = 0, count = chosen.count; i < count; ++i) {
      __builtin_prefetch(order + chosen.destinations[i + prefetch_distance], 1);
      order[chosen.destinations[i]] = static_cast<Position>(chosen.first + chosen.within[i]);
    }
    for_each_payload(sources, buckets, chosen.first, [&](auto* to, const auto* from, auto size) {
      for (i64 i = 0, count = chosen.count; i < count; ++i) {
        __builtin_prefetch(to + chosen.destinations[i + prefetch_distance] * size, 1);
        std::memcpy(to + chosen.destinations[i] * size, from + chosen.within[i] * size, size);
      }
    });
  }

  /// Calls `move(result, source, element size)` for each payload, whose source starts at element
  /// `first`.
  template <class Move>
  static void for_each_payload(const std::vector<Array>& sources, const Buckets& buckets, i64 first,
                               const Move& move) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      visit_size(size_of(sources[i].dtype()), [&](auto size) {
        move(bytes_of(buckets.payloads[i]), bytes_of(sources[i]) + first * size, size);
      });
    }
  }

  void place(const std::vector<Array>& sources, const Buckets& buckets) const {
    const Position* offsets = buckets.offsets.data<Position>();
    const Array cursors = copy(buckets.offsets);
    // The ranges of keys are chosen so that the parts have about equal numbers of elements.
    const auto first_key = [&](i64 part) -> i64 {
      if (part == parts_) return count_;
      return std::lower_bound(offsets, offsets + count_, size_ / parts_ * part) - offsets;
    };
    cpu::parallel_for(parts_, [&, next = cursors.data<Position>()](i64 part) {
      for_each_block(
          {first_key(part), first_key(part + 1)},
          [&](Range block) { place_local(block, next, sources, buckets); },
          [&](Chosen& chosen) { place_chosen(chosen, next, sources, buckets); });
    });
  }

  const Key* keys_;
  i64 size_;
  i64 count_;
  i64 parts_;
  std::vector<BlockKeys> block_keys_;
};

}  // namespace

Buckets sort_into_buckets_on_cpu(const Array& keys, i64 count, const std::vector<Array>& payloads) {
  if (index_type(keys.size()) == DType::int64) {
    const Array wide = keys.dtype() == DType::int64 ? keys : copy(keys, {.dtype = DType::int64});
    return CountingSort<i64, i64>(wide, count).run(payloads);
  }
  if (keys.dtype() == DType::int64) return CountingSort<i64, i32>(keys, count).run(payloads);
  return CountingSort<i32, i32>(keys, count).run(payloads);
}

}  // namespace sennit::primitives
