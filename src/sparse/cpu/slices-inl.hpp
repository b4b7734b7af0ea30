// The block kernel for the packed format and one column.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

template <class T, class Offset>
struct SliceSums {
  using V = typename Pack<T, slice_rows>::Type;
  static constexpr i64 lanes = Pack<T, slice_rows>::lanes;

  template <Cache x_into>
  HWY_INLINE void add_scattered(const Entries<T, Offset>& entries, Range places) {
    for (i64 place = places.begin; place < places.end; place += slice_rows) {
      entries.prefetch_streams(place);
#pragma GCC unroll 8
      for (i64 i = 0; i < slice_rows; i += lanes)
        sums[i / lanes] += entries.template terms<x_into, slice_rows>(place + i);
    }
  }

  /// Adds interleaved entries that lie on diagonals. `columns` are those of this slice or of an
  /// earlier one on the same diagonals, and `x` is shifted by the rows between the two.
  HWY_INLINE void add_diagonals(const Entries<T, Offset>& entries, Range places,
                                const Offset* columns, const T* x) {
    for (i64 step = 0; step < places.size(); step += slice_rows) {
      const i64 place = places.begin + step;
      entries.prefetch_values(place);
#pragma GCC unroll 8
      for (i64 i = 0; i < slice_rows; i += lanes)
        sums[i / lanes] += product_of<T>(load_vector<V>(entries.values + place + i),
                                         load_vector<V>(x + columns[step] + i));
    }
    cpu::prefetch_line(
        cpu::address_of(x + columns[places.size() - slice_rows], stream_distance / 4));
  }

  HWY_INLINE void store(const SortedRow* rows, T* row_sums) const {
    if (rows[0].length == rows[slice_rows - 1].length &&
        rows[slice_rows - 1].row - rows[0].row == slice_rows - 1) {
#pragma GCC unroll 8
      for (i64 i = 0; i < slice_rows; i += lanes)
        store_vector(row_sums + rows[0].row + i, sums[i / lanes]);
      return;
    }
    T each[slice_rows];
    std::memcpy(static_cast<void*>(each), sums, sizeof(each));
#pragma GCC unroll 8
    for (i64 i = 0; i < slice_rows; ++i) row_sums[rows[i].row] = each[i];
  }

  V sums[slice_rows / lanes]{};
};

template <Cache x_into, class T, class Offset>
HWY_NOINLINE void sum_each_slice(const Entries<T, Offset> entries,
                                 std::span<const SortedRow> sorted, T* HWY_RESTRICT row_sums) {
  const SortedRow* rows = sorted.data();
  const SortedRow* const end = rows + sorted.size();
  const Offset* diagonals = entries.columns;
  i64 diagonals_row = 0;
  i64 place = 0;
  for (; end - rows >= slice_rows; rows += slice_rows) {
    cpu::prefetch_line(cpu::address_of(rows, stream_distance / 4));
    const i64 interleaved = rows[0].length;
    const Range places{place, place + interleaved * slice_rows};
    SliceSums<T, Offset> slice;
    if (!rows[0].flag) {
      slice.template add_scattered<x_into>(entries, places);
    } else {
      if (!rows[1].flag) {
        diagonals = entries.columns + place;
        diagonals_row = rows[0].row;
      }
      slice.add_diagonals(entries, places, diagonals, entries.x + (rows[0].row - diagonals_row));
    }
    slice.store(rows, row_sums);
    place = places.end;
    if (rows[slice_rows - 1].length == interleaved) continue;
#pragma GCC unroll 1
    for (const SortedRow& each : std::span(rows, slice_rows)) {
      const i64 first = std::exchange(place, place + each.length - interleaved);
      row_sums[each.row] += entries.template dot<x_into>(first, place);
    }
  }
  for (; rows < end; place += rows++->length)
    row_sums[rows->row] = entries.template dot<x_into>(place, place + rows->length);
}

template <class T, class Offset>
void sum_slices(const BlockEntries& block, std::span<const SortedRow> rows, std::byte* sums) {
  // Few matrices have blocks that span 2^32 columns, so the kernel for 8-byte offsets is compiled
  // only without prefetching.
  visit_cache(block.x_into, [&]<Cache wanted>() HWY_ATTR {
    constexpr Cache x_into = sizeof(Offset) == 8 ? Cache::none : wanted;
    sum_each_slice<x_into>(Entries<T, Offset>(block), rows, reinterpret_cast<T*>(sums));
  });
}

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
