// The block kernels for plain CSR and one column.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

/// A loop for each row would mispredict its end. So the products are made in one loop that knows no
/// rows, and then a batch of rows adds them up in the same number of masked steps.
template <class T, class Column>
class RowSummer {
 public:
  RowSummer(const BlockEntries& entries, Range span)
      : entries_(entries), made_(span.begin), end_(span.end) {}

  HWY_INLINE void sum(std::span<const u16> ends, T* sums) {
    i64 begin = made_;
    i64 row = 0;
    for (; row + lanes <= std::ssize(ends); row += lanes) {
      make_products(ends[row + lanes - 1] + lead);
      store_vector(sums + row, sum_batch(begin, &ends[row]));
      begin = ends[row + lanes - 1];
    }
    make_products(end_);
    for (; row < std::ssize(ends); begin = ends[row++])
      sums[row] = fold_lanes<T, lanes>(add_run(V{}, begin, ends[row]), Add());
  }

 private:
  using V = Vector<T>;
  static constexpr i64 lanes = lanes_of<T>;
  /// The products stay this far ahead, so that their stores have landed when they are read.
  static constexpr i64 lead = 32;
  static constexpr i64 most_steps = 8;

  HWY_INLINE void make_products(i64 until) {
    until = std::min(until, end_);
    for (; made_ < until && made_ + lanes <= end_; made_ += lanes) {
      entries_.prefetch_values(made_);
      entries_.prefetch_columns(made_);
      entries_.template prefetch_x<lanes>(made_);
      store_vector(products_ + made_, entries_.template terms<lanes>(made_));
    }
#pragma GCC unroll 1
    for (; made_ < until; ++made_) products_[made_] = entries_.template terms<1>(made_);
  }

  HWY_INLINE V part(i64 first, i64 end) const {
    return first_lanes<T>(load_vector<V>(products_ + first), end - first, 0);
  }

  HWY_INLINE V add_run(V sums, i64 begin, i64 end) const {
    for (; begin < end; begin += lanes) sums += part(begin, end);
    return sums;
  }

  HWY_INLINE V sum_batch(i64 begin, const u16* ends) const {
    const auto begin_of = [&](i64 row) -> i64 { return row == 0 ? begin : ends[row - 1]; };
    i64 longest = 0;
    V sums[lanes];
#pragma GCC unroll 16
    for (i64 row = 0; row < lanes; ++row) {
      sums[row] = part(begin_of(row), ends[row]);
      longest = std::max(longest, ends[row] - begin_of(row));
    }
    // Rows far above the mean go on alone.
    const i64 together =
        std::min({longest, (ends[lanes - 1] - begin) / lanes + lanes, most_steps * lanes});
    i64 done = lanes;
    for (; done < together; done += lanes) {
#pragma GCC unroll 16
      for (i64 row = 0; row < lanes; ++row) sums[row] += part(begin_of(row) + done, ends[row]);
    }
    if (longest > done) {
#pragma GCC unroll 16
      for (i64 row = 0; row < lanes; ++row)
        sums[row] = add_run(sums[row], begin_of(row) + done, ends[row]);
    }
    return fold_lanes_of_each<T>(sums, Add());
  }

  const Entries<T, Column> entries_;
  i64 made_;
  const i64 end_;
  alignas(cpu::cache_line) T products_[plain_block_entries + (most_steps + 1) * lanes];
};

template <class T, class Column>
void sum_rows(const BlockEntries& block, i64 begin, std::span<const u16> ends,
              std::byte* untyped_sums) {
  constexpr i64 long_row = 96;
  T* sums = reinterpret_cast<T*>(untyped_sums);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::ssize(ends) >= 4 && ends.back() - begin < long_row * std::ssize(ends)) {
      RowSummer<T, Column> summer(block, {begin, ends.back()});
      return summer.sum(ends, sums);
    }
  }
  const Entries<T, Column> entries(block);
  for (const i64 end : ends) *sums++ = entries.dot(std::exchange(begin, end), end);
}

/// A few rows' values are transposed, so that each diagonal multiplies adjacent elements of `x`.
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
      std::byte turned[least_rows * longest_stencil * size + copying::overshoot];

  for (i64 next = 0; next < rows; next += group) {
    // The last group and its last vector overlap the ones before.
    const i64 first = std::min(next, rows - lanes);
    const i64 count = std::min(group, rows - first);
    const i64 entry = begin + first * length;
    transpose({block.values + entry * size, row_offsets, count, length, size, true, turned,
               group * size});
    for (i64 step = 0; step < count; step += lanes) {
      const i64 row = std::min(step, count - lanes);
      const T* const x = entries.x + first + row;
      V sum{};
      for (i64 i = 0; i < length; ++i) {
        entries.prefetch_values(entry + step * length + i * lanes);
        sum += product_of<T>(load_vector<V>(turned + (i * group + row) * size),
                             load_vector<V>(x + columns[i]));
      }
      cpu::prefetch_line(cpu::address_of(x + columns[length - 1], stream_distance / 4));
      store_vector(sums + (first + row) * size, sum);
    }
  }
}

template <class T, class Column>
void sum_piece(const BlockEntries& block, i64 count, std::byte* sum) {
  store_vector(sum, Entries<T, Column>(block).dot(0, count));
}

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
