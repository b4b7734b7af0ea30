#include "sparse/cpu/run.hpp"

#include <cstring>
#include <vector>

#include "core/settings.hpp"
#include "cpu/convert.hpp"
#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

constexpr i64 block_capacity = 4096;
// In entries. The hardware's prefetcher falls behind when it also has `x` to follow.
constexpr i64 stream_distance = 512;
constexpr i64 gather_distance = 48;

/// A block's values in the working type and in the block's own order.
template <class T>
class BlockValues {
 public:
  BlockValues(const Pattern& pattern, const Array& values, bool conjugate)
      : pattern_(pattern),
        values_(bytes_of(values)),
        size_(size_of(values.dtype())),
        convert_({values.dtype(), dtype_of<T>()}),
        conjugate_(conjugate) {
    if (pattern.positions || conjugate || values.dtype() != dtype_of<T>())
      converted_.resize(block_capacity);
    if (pattern.positions) gathered_.resize(static_cast<std::size_t>(block_capacity * size_));
  }

  const T* of(const RowBlock& block) {
    const std::byte* stored = values_ + block.first_entry * size_;
    if (converted_.empty()) return reinterpret_cast<const T*>(stored);
    if (pattern_.positions) {
      gather_bytes(values_, size_, *pattern_.positions,
                   {block.first_entry, block.first_entry + block.entries}, gathered_.data());
      stored = gathered_.data();
    }
    convert_(stored, reinterpret_cast<std::byte*>(converted_.data()), block.entries);
    if constexpr (!std::is_floating_point_v<T>) {
      for (i64 i = 0; conjugate_ && i < block.entries; ++i)
        converted_[i] = std::conj(converted_[i]);
    }
    return converted_.data();
  }

 private:
  const Pattern& pattern_;
  const std::byte* values_;
  i64 size_;
  cpu::Converter convert_;
  bool conjugate_;
  std::vector<std::byte> gathered_;
  std::vector<T> converted_;
};

/// Entries are counted from the block's first.
template <class T, class Column>
struct Entries {
  const T* values;
  const Column* columns;
  /// Whether there are `gather_distance` more columns after the block, and `x` is worth fetching.
  bool fetches_x;

  T dot(const T* x, i64 begin, i64 end) const {
    const auto term = [&](i64 i) {
      if (fetches_x) __builtin_prefetch(x + columns[i + gather_distance]);
      return times(values[i], x[columns[i]]);
    };
    const auto fetch = [&](i64 i) {
      __builtin_prefetch(values + i + stream_distance);
      __builtin_prefetch(columns + i + stream_distance);
    };
    T even{};
    T odd{};
    fetch(begin);
    for (; begin + 4 <= end; begin += 4) {
      fetch(begin + 4);
      even += term(begin) + term(begin + 2);
      odd += term(begin + 1) + term(begin + 3);
    }
    for (; begin < end; ++begin) even += term(begin);
    return even + odd;
  }

  /// The sums for `width` adjacent columns of a row-major `x`.
  template <i64 width>
  std::array<T, width> dots(const T* x, i64 pitch, i64 begin, i64 end) const {
    std::array<T, width> sums{};
    for (i64 i = begin; i < end; ++i) {
      const T* row = x + columns[i] * pitch;
      for (i64 j = 0; j < width; ++j) sums[j] += times(values[i], row[j]);
    }
    return sums;
  }

  /// Calls `finish(column, sum)` for each column from `first` on.
  template <i64 width = 128 / sizeof(T), class Finish>
  void sum_columns(const Operands<T>& operands, i64 first, Range range,
                   const Finish& finish) const {
    for (; first + width <= operands.columns; first += width) {
      const auto sums = dots<width>(operands.x + first, operands.columns, range.begin, range.end);
      for (i64 j = 0; j < width; ++j) finish(first + j, sums[j]);
    }
    if constexpr (width > 1) sum_columns<width / 2>(operands, first, range, finish);
  }
};

template <class T, class Column>
void multiply_block(const RowBlock& block, const u16* ends, const Entries<T, Column>& entries,
                    const Operands<T>& operands, T* partial) {
  const auto finish = [&](i64 row, i64 column, T sum) {
    if (block.piece < 0) return operands.finish(block.first_row + row, column, sum);
    partial[block.piece * operands.columns + column] = sum;
  };
  for (i64 row = 0, begin = 0; row < block.rows; begin = ends[row++]) {
    if (operands.columns == 1) {
      finish(row, 0, entries.dot(operands.x, begin, ends[row]));
    } else {
      entries.sum_columns(operands, 0, {begin, ends[row]},
                          [&](i64 column, T sum) { finish(row, column, sum); });
    }
  }
}

template <class T>
void multiply(Pattern& pattern, const Array& values, const Product& product) {
  const Partition& partition = pattern.partition(block_capacity);
  const auto* blocks = reinterpret_cast<const RowBlock*>(bytes_of(partition.blocks));
  const Operands<T> operands(product);
  std::vector<T> partial(static_cast<std::size_t>(partition.pieces * operands.columns));
  const i64 work = (pattern.entries() + pattern.rows()) * i64{sizeof(T) + 4} * operands.columns;
  const bool x_is_far = product.x.nbytes() > MiB;

  cpu::parallel_ranges(partition.block_count, work, [&](Range range) {
    BlockValues<T> block_values(pattern, values, product.conjugate);
    u16 ends[block_capacity];
    for (const RowBlock& block : std::span(blocks + range.begin, blocks + range.end)) {
      visit_indices(pattern.indptr, [&](const auto* starts) {
        for (i64 row = 0; row < block.rows; ++row) {
          ends[row] = static_cast<u16>(starts[block.first_row + row + 1] - block.first_entry);
        }
      });
      ends[block.rows - 1] = block.entries;
      const bool fetches_x =
          x_is_far && block.first_entry + block.entries + gather_distance <= pattern.entries();
      visit_indices(pattern.indices, [&]<class Column>(const Column* columns) {
        const Entries<T, Column> entries{block_values.of(block), columns + block.first_entry,
                                         fetches_x};
        multiply_block(block, ends, entries, operands, partial.data());
      });
    }
  });

  const cpu::ExactFloats exact;
  const auto* long_rows = reinterpret_cast<const LongRow*>(bytes_of(partition.long_rows));
  for (const LongRow& row : std::span(long_rows, long_rows + partition.long_row_count)) {
    for (i64 column = 0; column < operands.columns; ++column) {
      T sum{};
      for (i64 i = 0; i < row.pieces; ++i)
        sum += partial[(row.first_piece + i) * operands.columns + column];
      operands.finish(row.row, column, sum);
    }
  }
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
