// Multiplying by slices.
#include <bit>

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/cpu/slices.hpp"

namespace sennit::sparse {
namespace {

/// Sums a slice's interleaved entries.
template <Cache x_into, bool diagonal, class T, class Offset>
[[gnu::always_inline]] inline void sum_interleaved(const Entries<T, Offset>& entries, Range places,
                                                   const SortedRow* rows, T* row_sums) {
  using Vector = typename Pack<T>::Type;
  constexpr i64 lanes = Entries<T, Offset>::lanes;
  Vector sums[slice_rows / lanes]{};
  for (i64 place = places.begin; place < places.end; place += slice_rows) {
    entries.fetch_stream(place);
    if (diagonal && x_into != Cache::none)
      cpu::prefetch_line<Cache::first>(
          cpu::address_of(entries.x + entries.columns[place], gather_distance));
#pragma GCC unroll 8
    for (i64 i = 0; i < slice_rows; i += lanes) {
      sums[i / lanes] += diagonal ? times(load_pack<Vector>(entries.values + place + i),
                                          load_pack<Vector>(entries.x + entries.columns[place] + i))
                                  : entries.template terms<x_into>(place + i);
    }
  }
  const auto each = std::bit_cast<std::array<T, slice_rows>>(sums);
#pragma GCC unroll 8
  for (i64 i = 0; i < slice_rows; ++i) row_sums[rows[i].row] = each[i];
}

template <Cache x_into, class T, class Offset>
[[gnu::noinline]] void sum_slices(const RowBlock& block, const SortedRow* rows,
                                  const Entries<T, Offset> entries, const Operands<T>& operands,
                                  T* __restrict row_sums) {
  if (block.piece >= 0) {
    row_sums[0] = entries.template dot<x_into>(0, block.entries);
    return;
  }
  const SortedRow* const end = rows + block.rows;
  i64 place = 0;
  for (i64 row = block.first_row; end - rows >= slice_rows; rows += slice_rows, row += slice_rows) {
    operands.fetch(row);
    __builtin_prefetch(cpu::at_address(cpu::address_of(rows, 256)));
    const i64 interleaved = rows[0].length;
    const Range places{place, place + interleaved * slice_rows};
    if (rows[0].diagonal) {
      sum_interleaved<x_into, true>(entries, places, rows, row_sums);
    } else {
      sum_interleaved<x_into, false>(entries, places, rows, row_sums);
    }
    place = places.end;
    if (rows[slice_rows - 1].length == interleaved) continue;
#pragma GCC unroll 1
    for (const SortedRow& each : std::span(rows, slice_rows)) {
      const i64 first = std::exchange(place, place + each.length - interleaved);
      row_sums[each.row] += entries.template dot<x_into>(first, place);
    }
  }
  for (; rows < end; place += rows++->length) {
    row_sums[rows->row] = entries.template dot<x_into>(place, place + rows->length);
  }
}

}  // namespace

template <class T>
void Slices::multiply_as(const Product& product) const {
  RowSums<T> sums(product, partition_);
  cpu::parallel_ranges(partition_.block_count, sums.work(values_.size()), [&](Range range) {
    WorkingValues<T> working(values_.dtype(), product.conjugate);
    std::vector<T> block_sums;
    std::vector<T> row_values;
    std::vector<i64> row_columns;
    for (const SliceBlock& block : blocks().subspan(range.begin, range.size())) {
      const T* values = working.of(bytes_of(values_) + block.first_entry * size_of(values_.dtype()),
                                   block.entries);
      const T* x = sums.operands.x + block.lowest_column * product.columns();
      visit_offsets(block, [&]<class Offset>(const Offset* offsets) {
        if (product.columns() == 1) {
          block_sums.resize(std::max<std::size_t>(block_sums.size(), block.rows));
          visit_cache(block.x_into, [&]<Cache x_into> {
            sum_slices<x_into, T, Offset>(block, sorted_rows(block), {values, offsets, x},
                                          sums.operands, block_sums.data());
          });
          return sums.finish_block(block, &block - blocks().data(), block_sums.data());
        }
        row_values.resize(block.longest_row);
        row_columns.resize(block.longest_row);
        const Entries<T, i64> row_entries{row_values.data(), row_columns.data(), x};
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
