#include "sparse/cpu/run.hpp"

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

constexpr i64 block_capacity = 4096;

template <bool fetches_x, class T, class Column>
[[gnu::noinline]] void sum_rows(const Entries<T, Column> entries, std::span<const u16> ends,
                                T* __restrict sums) {
  i64 begin = 0;
  for (const i64 end : ends)
    *sums++ = entries.template dot<fetches_x>(std::exchange(begin, end), end);
}

/// Whether a few of a block's columns lie far apart, so that `x` is likely to miss the cache.
template <class Column>
bool looks_scattered(const Column* columns, i64 count) {
  constexpr i64 samples = 16;
  int far = 0;
  for (i64 i = 1; i < samples && count >= samples; ++i)
    far += std::abs(i64{columns[i]} - columns[i - 1]) > 8192;
  return far > 3;
}

template <class T>
void multiply(Pattern& pattern, const Array& values, const Product& product) {
  const Partition& partition = pattern.partition(block_capacity);
  const auto blocks = records_in<const RowBlock>(partition.blocks);
  const i64 size = size_of(values.dtype());
  const bool x_is_far = product.x.nbytes() > MiB;
  RowSums<T> sums(product, partition);

  cpu::parallel_ranges(partition.block_count, sums.work(pattern.entries()), [&](Range range) {
    WorkingValues<T> working(values.dtype(), product.conjugate);
    std::vector<std::byte> gathered(pattern.positions ? block_capacity * size : 0);
    u16 ends[block_capacity];
    std::vector<T> block_sums(std::min(block_capacity, pattern.rows()));
    for (const RowBlock& block : blocks.subspan(range.begin, range.size())) {
      const Range span{block.first_entry, block.first_entry + block.entries};
      const std::byte* stored = bytes_of(values) + span.begin * size;
      if (pattern.positions) {
        gather_bytes(bytes_of(values), size, *pattern.positions, span, gathered.data());
        stored = gathered.data();
      }
      find_row_ends(pattern.indptr, block, ends);
      visit_indices(pattern.indices, [&]<class Column>(const Column* columns) {
        const Entries<T, Column> entries{working.of(stored, block.entries), columns + span.begin,
                                         sums.operands.x};
        if (product.columns() == 1) {
          const bool fetches_x = x_is_far && span.end + gather_distance <= pattern.entries() &&
                                 looks_scattered(entries.columns, block.entries);
          (fetches_x ? sum_rows<true, T, Column>
                     : sum_rows<false, T, Column>)(entries, std::span(ends, block.rows),
                                                   block_sums.data());
          return sums.finish_block(block, block_sums.data());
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

void multiply_on_cpu(Pattern& pattern, const Array& values, const Product& product) {
  if (logging()) {
    log("cpu: matmul: CSR in {} blocks, {} columns of {}",
        pattern.partition(block_capacity).block_count, product.columns(),
        to_string(product.working));
  }
  with_working_operands(product, [&](const Product& working) {
    visit_working_type(working.working, [&]<class T>(T) { multiply<T>(pattern, values, working); });
  });
}

}  // namespace sennit::sparse
