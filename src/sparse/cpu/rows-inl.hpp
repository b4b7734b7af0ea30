// The block kernels for plain CSR and one column.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

/// Matrices whose `x` is prefetched are graphs, whose row lengths are unpredictable, so they use
/// `padded_dot`.
template <Cache x_into, class T, class Column>
HWY_NOINLINE void sum_each_row(const Entries<T, Column> entries, i64 begin,
                               std::span<const u16> ends, T* HWY_RESTRICT sums) {
  for (const i64 end : ends) {
    *sums++ = x_into != Cache::none ? entries.template padded_dot<x_into>(begin, end)
                                    : entries.template dot<x_into>(begin, end);
    begin = end;
  }
}

template <class T, class Column>
void sum_rows(const BlockEntries& block, i64 begin, std::span<const u16> ends, std::byte* sums) {
  visit_cache(block.x_into, [&]<Cache x_into>() HWY_ATTR {
    sum_each_row<x_into>(Entries<T, Column>(block), begin, ends, reinterpret_cast<T*>(sums));
  });
}

/// Sums the rows of a stencil. The values of a group of rows are transposed, so that each diagonal
/// multiplies adjacent elements of `x`.
template <class T, class Column>
void sum_stencil(const BlockEntries& block, i64 begin, i64 rows, i64 length, std::byte* sums) {
  constexpr i64 size = sizeof(T);
  constexpr i64 most_rows = 128;
  constexpr i64 least_rows = 16;
  constexpr i64 lanes = Pack<T, slice_rows>::lanes;
  using V = typename Pack<T, slice_rows>::Type;
  const Entries<T, Column> entries(block);
  const Column* const columns = entries.columns + begin;
  const auto transpose = copying::kernels_for(size).transpose;

  const i64 group =
      std::clamp(round_down(4 * KiB / size / length, least_rows), least_rows, most_rows);
  i64 row_offsets[most_rows];
  for (i64 row = 0; row < std::min(group, rows); ++row) row_offsets[row] = row * length * size;
  alignas(cpu::cache_line)
      std::byte transposed[least_rows * longest_stencil * size + copying::overshoot];

  for (i64 next = 0; next < rows; next += group) {
    // The last group and its last vector overlap the ones before, so that no vector is partial.
    const i64 first = std::min(next, rows - lanes);
    const i64 count = std::min(group, rows - first);
    const i64 entry = begin + first * length;
    transpose({block.values + entry * size, row_offsets, count, length, size, true, transposed,
               group * size});
    for (i64 step = 0; step < count; step += lanes) {
      const i64 row = std::min(step, count - lanes);
      const T* const x = entries.x + first + row;
      V sum{};
      for (i64 i = 0; i < length; ++i) {
        entries.prefetch_values(entry + step * length + i * lanes);
        sum += product_of<T>(load_vector<V>(transposed + (i * group + row) * size),
                             load_vector<V>(x + columns[i]));
      }
      cpu::prefetch_line(cpu::address_of(x + columns[length - 1], stream_distance / 4));
      store_vector(sums + (first + row) * size, sum);
    }
  }
}

template <class T, class Column>
void sum_piece(const BlockEntries& block, i64 count, std::byte* sum) {
  visit_cache(block.x_into, [&]<Cache x_into>() HWY_ATTR {
    store_vector(sum, Entries<T, Column>(block).template dot<x_into>(0, count));
  });
}

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
