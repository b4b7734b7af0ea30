// The block kernels for several columns. A row's sums stay in registers.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

/// The sums of one row of the matrix with `width` columns of `x`.
template <i64 width, class T, class Column>
struct PanelSums {
  using V = typename Pack<T, width>::Type;
  static constexpr i64 lanes = Pack<T, width>::lanes;

  HWY_INLINE void add(const Entries<T, Column>& entries, i64 pitch, i64 first, i64 count,
                      i64 step) {
    constexpr i64 distance = gather_distance / 4;
    for (i64 i = first; count > 0; --count, i += step) {
      entries.prefetch_values(i);
      if (entries.x_into != Cache::none) {
        const i64 ahead =
            cpu::address_of(entries.x, static_cast<i64>(entries.columns[i + distance]) * pitch);
        cpu::prefetch(ahead, width * i64{sizeof(T)});
      }
      const T* row = entries.x + static_cast<i64>(entries.columns[i]) * pitch;
      V value;
      if constexpr (lanes == 1) {
        value = entries.values[i];
      } else {
        value = splat<V>(entries.values[i]);
      }
#pragma GCC unroll 16
      for (i64 j = 0; j < width; j += lanes)
        sums[j / lanes] += product_of<T>(value, load_vector<V>(row + j));
    }
    entries.prefetch_columns(first);
  }

  HWY_INLINE void store(T* first) const {
#pragma GCC unroll 16
    for (i64 j = 0; j < width; j += lanes) store_vector(first + j, sums[j / lanes]);
  }

  V sums[width / lanes]{};
};

template <class T, class Column>
struct PlainPanels {
  template <i64 width>
  static void sum(const Entries<T, Column> entries, Panel panel, std::span<const u16> ends,
                  T* sums) {
    i64 begin = 0;
    for (const i64 end : ends) {
      PanelSums<width, T, Column> row;
      row.add(entries, panel.pitch, begin, end - begin, 1);
      row.store(sums);
      sums += panel.width;
      begin = end;
    }
  }
};

template <class T, class Offset>
struct SlicePanels {
  template <i64 width>
  static void sum(const Entries<T, Offset> entries, Panel panel, std::span<const SortedRow> rows,
                  T* sums) {
    for (i64 first = 0, place = 0; first < std::ssize(rows); first += slice_rows) {
      const i64 count = std::min(slice_rows, std::ssize(rows) - first);
      const i64 interleaved = count == slice_rows ? rows[first].length : 0;
      const i64 slice = std::exchange(place, place + interleaved * slice_rows);
      for (i64 i = 0; i < count; ++i) {
        const SortedRow each = rows[first + i];
        PanelSums<width, T, Offset> row;
        row.add(entries, panel.pitch, slice + i, interleaved, slice_rows);
        row.add(entries, panel.pitch, place, each.length - interleaved, 1);
        row.store(sums + each.row * panel.width);
        place += each.length - interleaved;
      }
    }
  }
};

/// Covers a panel with runs of `width` columns, for the largest power of two that fits. If the
/// panel is not a multiple of that, its last run overlaps the one before.
template <template <class, class> class Format, class T, class Column, class Row,
          i64 width = 4 * Pack<T, 16>::lanes>
void sum_panel(const BlockEntries& block, Panel panel, std::span<const Row> rows, std::byte* sums) {
  if constexpr (width > 1) {
    if (panel.width < width)
      return sum_panel<Format, T, Column, Row, width / 2>(block, panel, rows, sums);
  }
  for (i64 next = 0; next < panel.width; next += width) {
    const i64 first = std::min(next, panel.width - width);
    Entries<T, Column> entries(block);
    entries.x += first;
    Format<T, Column>::template sum<width>(entries, panel, rows,
                                           reinterpret_cast<T*>(sums) + first);
  }
}

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
