// What the CPU's formats share: sums over a run of entries, and where a block's sums go.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "cpu/convert.hpp"
#include "cpu/host.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/division.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {

using cpu::Cache;

// In entries. The hardware's prefetcher falls behind when it also has `x` to follow.
inline constexpr i64 stream_distance = 2048;
// Far enough for an element of `x` to come from memory: 48 was half as fast on road networks.
inline constexpr i64 gather_distance = 256;
/// The entries that `padded_dot` takes at a time.
inline constexpr i64 padded_step = 4;

/// As many elements as the narrowest SIMD register holds. Wider ones gain nothing on memory's
/// speed.
template <class T>
struct Pack {
  using Type = T;
  using Bits [[gnu::vector_size(sizeof(T))]] = u32;
};

template <std::floating_point T>
struct Pack<T> {
  using Type [[gnu::vector_size(16)]] = T;
  using Bits [[gnu::vector_size(16)]] = u32;
};

template <class Vector>
[[gnu::always_inline]] inline Vector load_pack(const void* first) {
  Vector vector;
  std::memcpy(static_cast<void*>(&vector), first, sizeof(vector));
  return vector;
}

/// Calls `visit` with the cache as its template argument.
template <class Visitor>
void visit_cache(Cache cache, const Visitor& visit) {
  switch (cache) {
    case Cache::none: return visit.template operator()<Cache::none>();
    case Cache::first: return visit.template operator()<Cache::first>();
    case Cache::second: return visit.template operator()<Cache::second>();
  }
}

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
    converted_.resize(static_cast<std::size_t>(count + padded_step));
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
  using Vector = typename Pack<T>::Type;
  static constexpr i64 lanes = sizeof(Vector) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  const T* values;
  const Column* columns;
  /// The row of `x` that column 0 means.
  const T* x;

  void fetch_stream(i64 i) const {
    cpu::prefetch_line(cpu::address_of(values, i + stream_distance));
    cpu::prefetch_line(cpu::address_of(columns, i + stream_distance));
  }

  /// Prefetching `x` needs `gather_distance` more columns after the block.
  template <Cache x_into>
  [[gnu::always_inline]] T gather(i64 i) const {
    if (x_into != Cache::none)
      cpu::prefetch_line<x_into>(cpu::address_of(x, columns[i + gather_distance]));
    return x[columns[i]];
  }

  /// The products of `count` entries, added lane by lane. Loads of `x` stay scalar, which beats a
  /// gather instruction.
  template <Cache x_into, i64 count = lanes>
  [[gnu::always_inline]] Vector terms(i64 i) const {
    if constexpr (count > lanes) {
      return terms<x_into, count / 2>(i) + terms<x_into, count / 2>(i + count / 2);
    } else if constexpr (lanes == 1) {
      return times(values[i], gather<x_into>(i));
    } else if constexpr (lanes == 2) {
      return load_pack<Vector>(values + i) * Vector{gather<x_into>(i), gather<x_into>(i + 1)};
    } else {
      return load_pack<Vector>(values + i) * Vector{gather<x_into>(i), gather<x_into>(i + 1),
                                                    gather<x_into>(i + 2), gather<x_into>(i + 3)};
    }
  }

  [[gnu::always_inline]] static T total(Vector sums) {
    if constexpr (lanes == 1) return sums;
    if constexpr (lanes == 2) return sums[0] + sums[1];
    if constexpr (lanes == 4) return (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }

  template <Cache x_into>
  [[gnu::always_inline]] T dot(i64 begin, i64 end) const {
    T sum{};
    fetch_stream(begin);
    if (end - begin >= 4) {
      Vector sums = terms<x_into, 4>(begin);
      for (begin += 4; begin + 8 <= end; begin += 8) {
        fetch_stream(begin + 4);
        sums += terms<x_into, 8>(begin);
      }
      sum = total(sums);
    }
#pragma GCC unroll 1
    for (; begin < end; ++begin) sum += times(values[begin], gather<x_into>(begin));
    return sum;
  }

  /// The same in whole steps, with the products past `end` masked out, so that short rows of uneven
  /// length take the same branches. It reads up to a step of values past `end`.
  template <Cache x_into>
  [[gnu::always_inline]] T padded_dot(i64 begin, i64 end) const {
    using Bits = typename Pack<T>::Bits;
    static constexpr auto masks = [] {
      std::array<u8, 2 * padded_step * sizeof(T)> bytes{};
      std::fill_n(bytes.begin(), bytes.size() / 2, 0xFF);
      return bytes;
    }();
    Vector sums{};
    fetch_stream(begin);
    for (; end - begin > padded_step; begin += padded_step) {
      fetch_stream(begin + padded_step);
      sums += terms<x_into, padded_step>(begin);
    }
#pragma GCC unroll 4
    for (i64 i = 0; i < padded_step; i += lanes) {
      const auto mask = load_pack<Bits>(&masks[(padded_step - (end - begin) + i) * sizeof(T)]);
      sums += std::bit_cast<Vector>(std::bit_cast<Bits>(terms<x_into>(begin + i)) & mask);
    }
    return total(sums);
  }

  /// Calls `finish(first column, sums)` for runs of the columns of a row-major `x` from `first` on.
  template <i64 width = 128 / sizeof(T), class Finish>
  [[gnu::always_inline]] void sum_columns(i64 count, Range range, const Finish& finish,
                                          i64 first = 0) const {
    for (; first + width <= count; first += width) {
      std::array<T, width> sums{};
      for (i64 i = range.begin; i < range.end; ++i) {
        const T* row = x + static_cast<i64>(columns[i]) * count + first;
        for (i64 j = 0; j < width; ++j) sums[j] += times(values[i], row[j]);
      }
      finish(first, sums);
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
        partial_(static_cast<std::size_t>(partition.pieces * operands.columns)) {
    if (product.dot_with == nullptr) return;
    product.make_room_for_dot(partition.block_count);
    dot_with_ = elements_of<T>(*product.dot_with);
    dot_terms_ = elements_of<T>(*product.dot_terms);
  }

  /// Takes the sums of a block's rows, or of its piece, when there is one column. `index` is the
  /// block's place in the partition.
  void finish_block(const RowBlock& block, i64 index, T* sums) {
    if (dot_with_ != nullptr)
      dot_terms_[index] = dot(dot_with_ + block.first_row, sums, block.rows);
    if (block.piece < 0)
      return operands.finish_rows({block.first_row, block.first_row + block.rows}, sums);
    partial_[block.piece] = sums[0];
  }

  /// Sums one row, or piece, of a block in each of several columns.
  template <class Column>
  void add_row(const RowBlock& block, i64 row, const Entries<T, Column>& entries, Range range) {
    entries.sum_columns(operands.columns, range, [&](i64 column, const auto& sums) {
      if (block.piece < 0) return operands.finish_run(block.first_row + row, column, sums);
      std::ranges::copy(sums, &partial_[block.piece * operands.columns + column]);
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
  static T dot(const T* a, const T* b, i64 count) {
    constexpr i64 lanes = 8;
    std::array<T, lanes> sums{};
    i64 i = 0;
    for (; i + lanes <= count; i += lanes) {
      for (i64 lane = 0; lane < lanes; ++lane)
        sums[lane] += times(conjugate(a[i + lane]), b[i + lane]);
    }
    for (; i < count; ++i) sums[0] += times(conjugate(a[i]), b[i]);
    return std::accumulate(sums.begin(), sums.end(), T());
  }

  const Partition& partition_;
  std::vector<T> partial_;
  const T* dot_with_ = nullptr;
  T* dot_terms_ = nullptr;
};

}  // namespace sennit::sparse
