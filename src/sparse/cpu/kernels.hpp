// The loops that sum one block of a product, compiled for each instruction set.
#pragma once

#include <span>

#include "core/layout.hpp"
#include "core/types.hpp"
#include "cpu/addresses.hpp"

namespace sennit::sparse {

/// How many entries ahead `x` is prefetched. That is time enough for an element to come from
/// memory: with 48, products on road networks were half as fast.
inline constexpr i64 gather_distance = 256;
/// `padded_dot` in entries-inl.hpp reads this many entries at a time, even past a row's end. A
/// block of plain CSR whose `x` is prefetched must therefore be followed by this many more values.
inline constexpr i64 padded_step = 4;
/// The most entries, and rows, in a block of plain CSR.
inline constexpr i64 plain_block_entries = 4096;
inline constexpr i64 longest_stencil = 128;
inline constexpr i64 slice_rows = 8;

/// A block's entries, counted from its first. The values and `x` have the working type.
struct BlockEntries {
  const std::byte* values;
  const std::byte* columns;
  /// The row of `x` that column index 0 refers to.
  const std::byte* x;
  /// The cache that `x` is prefetched into. Prefetching reads `gather_distance` columns past the
  /// block.
  cpu::Cache x_into = cpu::Cache::none;
};

/// Some adjacent columns of a row-major `x`. `BlockEntries::x` points at the first of them.
struct Panel {
  i64 width;
  /// The number of columns in the whole of `x`, which is the distance between its rows.
  i64 pitch;
};

/// A row's record in the packed format. A block lists its rows from the shortest to the longest.
struct SortedRow {
  u16 row;
  u16 length : 15;
  /// In a slice's first row, the flag says that the interleaved entries lie on diagonals, so that
  /// each step reads adjacent elements of `x`. In its second row, it says that they are the same
  /// diagonals as in the last such slice, so that their columns need not be read.
  u16 flag : 1;
};

/// `results = alpha * sums + beta * out + gamma * addend`, for real factors. A null term is left
/// out.
struct Combination {
  double alpha;
  double beta;
  double gamma;
  const std::byte* sums;
  const std::byte* out;
  const std::byte* addend;
};

/// The kernels for one pair of types. Each `sum_` kernel writes one sum for each row to `sums`, or
/// a row of sums for a panel, and writes nothing past them.
struct BlockKernels {
  /// Sums rows of CSR. The first starts at the entry `begin`, and `ends` says where each ends.
  void (*sum_rows)(const BlockEntries& entries, i64 begin, std::span<const u16> ends,
                   std::byte* sums);
  /// Sums rows of equal length, whose columns are each one more than in the row before. Only the
  /// first row's columns are read.
  void (*sum_stencil)(const BlockEntries& entries, i64 begin, i64 rows, i64 length,
                      std::byte* sums);
  void (*sum_slices)(const BlockEntries& entries, std::span<const SortedRow> rows, std::byte* sums);
  /// Sums the first `count` entries as one row.
  void (*sum_piece)(const BlockEntries& entries, i64 count, std::byte* sum);
  void (*sum_panel_rows)(const BlockEntries& entries, Panel panel, std::span<const u16> ends,
                         std::byte* sums);
  void (*sum_panel_slices)(const BlockEntries& entries, Panel panel,
                           std::span<const SortedRow> rows, std::byte* sums);
  /// Finds the range from the lowest of some columns to one past the highest.
  Range (*span_of)(const std::byte* columns, i64 count);
  void (*combine)(const Combination& terms, i64 count, std::byte* results);
  /// Computes the dot product of the conjugate of `a` with `b`.
  void (*dot)(const std::byte* a, const std::byte* b, i64 count, std::byte* result);
};

/// The kernels for a working type, and for column indices of 2, 4 or 8 bytes.
const BlockKernels& block_kernels(DType working, i64 column_size);

}  // namespace sennit::sparse
