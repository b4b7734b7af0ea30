#include "sparse/cpu/run.hpp"

#include <cstring>

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

constexpr i64 block_capacity = 4096;

template <Cache x_into, class T, class Column>
[[gnu::noinline]] void sum_rows(const Entries<T, Column> entries, std::span<const u16> ends,
                                T* __restrict sums) {
  i64 begin = 0;
  for (const i64 end : ends) {
    *sums++ = x_into != Cache::none ? entries.template padded_dot<x_into>(begin, end)
                                    : entries.template dot<x_into>(begin, end);
    begin = end;
  }
}

/// Judges by a sample where to prefetch a block's reads of `x`, if the processor will not foresee
/// them.
template <class Column>
Cache cache_for_x(const Column* columns, std::span<const u16> ends) {
  constexpr i64 samples = 16;
  constexpr i64 short_row = 32;
  const i64 middle = ends.back() / 2;
  const i64 length = ceil_div(ends.back(), std::ssize(ends));
  if (middle < samples + (length < short_row ? length : 0)) return Cache::none;
  int on_diagonals = 0;
  int far = 0;
  int scattered = 0;
  for (i64 i = middle - samples; i < middle; ++i) {
    on_diagonals += length < short_row && columns[i + length] - 1 == columns[i];
    const i64 gap = std::abs(i64{columns[i + 1]} - columns[i]);
    far += gap > 16;
    scattered += gap > 64;
  }
  if (length < short_row ? on_diagonals >= samples * 3 / 4 : far <= samples / 2) return Cache::none;
  return scattered >= samples * 3 / 4 ? Cache::second : Cache::first;
}

/// Brings one block's values together, so that they stay in the cache for its sums.
void collect_values(const Array& values, const Array& positions, Range span, std::byte* out) {
  visit_indices(positions, [&](const auto* position) {
    visit_size(size_of(values.dtype()), [&, from = bytes_of(values)](auto size) {
      for (i64 i = 0; i < span.size(); ++i)
        std::memcpy(out + i * size, from + i64{position[span.begin + i]} * size, size);
    });
  });
}

template <class T>
void multiply(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
              const Product& product) {
  const Partition& partition = pattern.partition(block_capacity);
  const auto blocks = records_in<const RowBlock>(partition.blocks);
  const i64 size = size_of(values.dtype());
  const bool x_is_far = cpu::outgrows_near_caches(product.x.nbytes());
  RowSums<T> sums(product, partition);

  cpu::parallel_ranges(partition.block_count, sums.work(pattern.entries()), [&](Range range) {
    WorkingValues<T> working(values.dtype(), product.conjugate);
    std::vector<std::byte> gathered(positions ? (block_capacity + padded_step) * size : 0);
    u16 ends[block_capacity];
    std::vector<T> block_sums(std::min(block_capacity, pattern.rows()));
    for (const RowBlock& block : blocks.subspan(range.begin, range.size())) {
      const Range span{block.first_entry, block.first_entry + block.entries};
      const std::byte* stored = bytes_of(values) + span.begin * size;
      if (positions) {
        collect_values(values, *positions, span, gathered.data());
        stored = gathered.data();
      }
      find_row_ends(pattern.indptr, block, ends);
      visit_indices(pattern.indptr, [&](const auto* starts) {
        cpu::prefetch(cpu::address_of(starts, block.first_row + block.rows),
                      block.rows * i64{sizeof(*starts)});
      });
      visit_indices(pattern.indices, [&]<class Column>(const Column* columns) {
        const Entries<T, Column> entries{working.of(stored, block.entries), columns + span.begin,
                                         sums.operands.x};
        if (product.columns() == 1) {
          const std::span row_ends(ends, block.rows);
          const bool may_fetch =
              x_is_far && span.end + padded_step + gather_distance <= pattern.entries();
          visit_cache(
              may_fetch ? cache_for_x(entries.columns, row_ends) : Cache::none,
              [&]<Cache x_into> { sum_rows<x_into>(entries, row_ends, block_sums.data()); });
          return sums.finish_block(block, &block - blocks.data(), block_sums.data());
        }
        for (i64 row = 0, begin = 0; row < block.rows; begin = ends[row++]) {
          sums.add_row(block, row, entries, {begin, ends[row]});
        }
      });
    }
  });
  sums.finish_long_rows();
}

}  // namespace

void multiply_on_cpu(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
                     const Product& product) {
  if (logging()) {
    log("cpu: matmul: CSR in {} blocks, {} columns of {}",
        pattern.partition(block_capacity).block_count, product.columns(),
        to_string(product.working));
  }
  with_working_operands(product, [&](const Product& working) {
    visit_working_type(working.working,
                       [&]<class T>(T) { multiply<T>(pattern, positions, values, working); });
  });
}

}  // namespace sennit::sparse
