// Multiplying by slices.
#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/cpu/slices.hpp"

namespace sennit::sparse {
namespace {

/// Loads of `x` stay scalar, which is faster than a gather instruction.
template <bool fetches_x, class T, class Offset>
void multiply_slices(const RowBlock& block, const SortedRow* rows, const Entries<T, Offset> entries,
                     RowSums<T>& all_sums) {
  const Operands<T> operands = all_sums.operands;
  const SortedRow* const end = rows + block.rows;
  i64 place = 0;
  for (; end - rows >= slice_rows; rows += slice_rows) {
    const i64 interleaved = rows[0].length;
    T sums[slice_rows]{};
    for (const i64 last = place + interleaved * slice_rows; place < last; place += slice_rows) {
      entries.fetch_stream(place);
      for (i64 i = 0; i < slice_rows; ++i) {
        if (fetches_x) entries.fetch_x(place + i);
        sums[i] += times(entries.values[place + i], entries.x[entries.columns[place + i]]);
      }
    }
    if (rows[slice_rows - 1].length > interleaved) {
      for (i64 i = 0; i < slice_rows; ++i) {
        const i64 first = std::exchange(place, place + rows[i].length - interleaved);
        sums[i] += entries.dot(first, place);
      }
    }
    operands.finish_rows(sums, [&](i64 i) { return block.first_row + rows[i].row; });
  }
  for (; rows < end; place += rows++->length) {
    all_sums.add_row(block, rows->row, entries, {place, place + rows->length});
  }
}

}  // namespace

template <class T>
void Slices::multiply_as(const Product& product) const {
  RowSums<T> sums(product, partition_);
  cpu::parallel_ranges(partition_.block_count, sums.work(values_.size()), [&](Range range) {
    WorkingValues<T> working(values_.dtype(), product.conjugate);
    std::vector<T> row_values;
    std::vector<i64> row_columns;
    for (const SliceBlock& block : blocks().subspan(range.begin, range.size())) {
      const T* values = working.of(bytes_of(values_) + block.first_entry * size_of(values_.dtype()),
                                   block.entries);
      const T* x = sums.operands.x + block.lowest_column * product.columns();
      visit_offsets(block, [&]<class Offset>(const Offset* offsets) {
        const Entries<T, Offset> entries{values, offsets, x, block.scattered};
        if (block.piece >= 0) return sums.add_row(block, 0, entries, {0, block.entries});
        if (product.columns() == 1) {
          return (block.scattered ? multiply_slices<true, T, Offset>
                                  : multiply_slices<false, T, Offset>)(block, sorted_rows(block),
                                                                       entries, sums);
        }
        row_values.resize(block.longest_row);
        row_columns.resize(block.longest_row);
        const Entries<T, i64> row_entries{row_values.data(), row_columns.data(), x, false};
        for_each_row(block, [&](i64 row, const RowPlaces& places) {
          places.for_each([&](i64 i, i64 place) {
            row_values[i] = values[place];
            row_columns[i] = static_cast<i64>(offsets[place]);
          });
          sums.add_row(block, row, row_entries, {0, places.length});
        });
      });
    }
  });
  sums.finish_long_rows();
}

void Slices::multiply(const Product& product) {
  if (logging())
    log("cpu: matmul: {}, {} columns of {}", describe(), product.columns(),
        to_string(product.working));
  with_working_operands(product, [&](const Product& working) {
    visit_working_type(working.working, [&]<class T>(T) { multiply_as<T>(working); });
  });
}

}  // namespace sennit::sparse
