#include "sparse/cpu/run.hpp"

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

constexpr i64 block_capacity = 4096;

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
    for (const RowBlock& block : blocks.subspan(range.begin, range.size())) {
      const Range span{block.first_entry, block.first_entry + block.entries};
      const std::byte* stored = bytes_of(values) + span.begin * size;
      if (pattern.positions) {
        gather_bytes(bytes_of(values), size, *pattern.positions, span, gathered.data());
        stored = gathered.data();
      }
      find_row_ends(pattern.indptr, block, ends);
      visit_indices(pattern.indices, [&]<class Column>(const Column* columns) {
        const Entries<T, Column> entries{
            working.of(stored, block.entries), columns + span.begin, sums.operands.x,
            x_is_far && span.end + gather_distance <= pattern.entries()};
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
