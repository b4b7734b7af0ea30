// What the CPU's formats share: sums over a run of entries, and where a block's sums go.
#pragma once

#include <array>
#include <vector>

#include "cpu/convert.hpp"
#include "cpu/host.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/division.hpp"

namespace sennit::sparse {

// In entries. The hardware's prefetcher falls behind when it also has `x` to follow.
inline constexpr i64 stream_distance = 1024;
inline constexpr i64 gather_distance = 48;

/// Stored values in the working type, a block at a time.
template <class T>
class WorkingValues {
 public:
  WorkingValues(DType stored, bool conjugate)
      : convert_({stored, dtype_of<T>()}),
        conjugate_(conjugate),
        as_stored_(stored == dtype_of<T>() && !conjugate) {}

  const T* of(const std::byte* stored, i64 count) {
    if (as_stored_) return reinterpret_cast<const T*>(stored);
    converted_.resize(static_cast<std::size_t>(count));
    convert_(stored, reinterpret_cast<std::byte*>(converted_.data()), count);
    if constexpr (!std::is_floating_point_v<T>) {
      for (i64 i = 0; conjugate_ && i < count; ++i) converted_[i] = std::conj(converted_[i]);
    }
    return converted_.data();
  }

 private:
  cpu::Converter convert_;
  bool conjugate_;
  bool as_stored_;
  std::vector<T> converted_;
};

/// Entries are counted from the block's first.
template <class T, class Column>
struct Entries {
  const T* values;
  const Column* columns;
  /// The row of `x` that column 0 means.
  const T* x;

  void fetch_stream(i64 i) const {
    cpu::prefetch_line(cpu::address_of(values, i + stream_distance));
    cpu::prefetch_line(cpu::address_of(columns, i + stream_distance));
  }

  /// `fetches_x` needs `gather_distance` more columns after the block.
  template <bool fetches_x>
  [[gnu::always_inline]] T gather(i64 i) const {
    if (fetches_x)
      __builtin_prefetch(cpu::at_address(cpu::address_of(x, columns[i + gather_distance])));
    return x[columns[i]];
  }

  template <bool fetches_x>
  [[gnu::always_inline]] T term(i64 i) const {
    return times(values[i], gather<fetches_x>(i));
  }

  template <bool fetches_x>
  [[gnu::always_inline]] T dot(i64 begin, i64 end) const {
    T sum{};
    fetch_stream(begin);
    if (end - begin >= 8) {
      T sums[4]{};
      for (; begin + 8 <= end; begin += 8) {
        fetch_stream(begin + 8);
        for (i64 i = 0; i < 4; ++i)
          sums[i] += term<fetches_x>(begin + i) + term<fetches_x>(begin + 4 + i);
      }
      sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
#pragma GCC unroll 1
    for (; begin < end; ++begin) sum += term<fetches_x>(begin);
    return sum;
  }

  /// Calls `finish(column, sum)` for each of the columns of a row-major `x` from `first` on.
  template <i64 width = 128 / sizeof(T), class Finish>
  void sum_columns(i64 count, Range range, const Finish& finish, i64 first = 0) const {
    for (; first + width <= count; first += width) {
      std::array<T, width> sums{};
      for (i64 i = range.begin; i < range.end; ++i) {
        const T* row = x + static_cast<i64>(columns[i]) * count + first;
        for (i64 j = 0; j < width; ++j) sums[j] += times(values[i], row[j]);
      }
      for (i64 j = 0; j < width; ++j) finish(first + j, sums[j]);
    }
    if constexpr (width > 1) sum_columns<width / 2>(count, range, finish, first);
  }
};

/// Writes the sums of whole rows, and keeps those of pieces until all are known.
template <class T>
class RowSums {
 public:
  RowSums(const Product& product, const Partition& partition)
      : operands(product),
        partition_(partition),
        partial_(static_cast<std::size_t>(partition.pieces * operands.columns)) {}

  /// Takes the sums of a block's rows, or of its piece, when there is one column.
  void finish_block(const RowBlock& block, T* sums) {
    if (block.piece < 0)
      return operands.finish_rows({block.first_row, block.first_row + block.rows}, sums);
    partial_[block.piece] = sums[0];
  }

  /// Sums one row, or piece, of a block in each of several columns.
  template <class Column>
  void add_row(const RowBlock& block, i64 row, const Entries<T, Column>& entries, Range range) {
    entries.sum_columns(operands.columns, range, [&](i64 column, T sum) {
      if (block.piece < 0) return operands.finish(block.first_row + row, column, sum);
      partial_[block.piece * operands.columns + column] = sum;
    });
  }

  void finish_long_rows() const {
    const cpu::ExactFloats exact;
    for (const LongRow& row : records_in<const LongRow>(partition_.long_rows)) {
      for (i64 column = 0; column < operands.columns; ++column) {
        T sum{};
        for (i64 i = row.first_piece; i < row.first_piece + row.pieces; ++i) {
          sum += partial_[i * operands.columns + column];
        }
        operands.finish(row.row, column, sum);
      }
    }
  }

  /// In bytes, for sharing a matrix of this many entries out among threads.
  i64 work(i64 entries) const {
    return (entries + operands.rows) * i64{sizeof(T) + 4} * operands.columns;
  }

  const Operands<T> operands;

 private:
  const Partition& partition_;
  std::vector<T> partial_;
};

}  // namespace sennit::sparse
