// The loops that sum one block of a product, compiled for each instruction set.
#pragma once

#include <span>

#include "core/layout.hpp"
#include "core/types.hpp"
#include "cpu/addresses.hpp"

namespace sennit::sparse {

/// Far enough, in entries, for an element of `x` to come from memory: 48 was half as fast on road
/// networks.
inline constexpr i64 gather_distance = 256;
/// A block of plain CSR whose `x` is prefetched needs this many more values after its own.
inline constexpr i64 padded_step = 4;
/// The most entries, and rows, in a block of plain CSR.
inline constexpr i64 plain_block_entries = 4096;
inline constexpr i64 longest_stencil = 128;
inline constexpr i64 slice_rows = 8;

/// A block's entries, counted from its first. The values and `x` have the working type.
struct BlockEntries {
  const std::byte* values;
  const std::byte* columns;
  /// The row of `x` that column 0 means.
  const std::byte* x;
  /// Where to prefetch `x`, which needs `gather_distance` more columns after the block.
  cpu::Cache x_into = cpu::Cache::none;
};

/// Some adjacent columns of a row-major `x`, whose first `BlockEntries::x` points at.
struct Panel {
  i64 width;
  /// The columns in all.
  i64 pitch;
};

/// A block's rows in the packed format, from the shortest to the longest.
struct SortedRow {
  u16 row;
  u16 length : 15;
  /// In a slice's first row: whether the interleaved entries lie on diagonals, so that each step
  /// reads adjacent elements of `x`. In its second: whether they are the diagonals of the last such
  /// slice, so that their columns need not be read.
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

/// Each leaves a sum for each row in `sums`, or a row of them for a panel, and writes no more.
struct BlockKernels {
  /// Rows of CSR, of which the first starts at `begin`.
  void (*sum_rows)(const BlockEntries& entries, i64 begin, std::span<const u16> ends,
                   std::byte* sums);
  /// Rows of one length, whose columns are each one more than the row before's. Only the first
  /// row's columns are read.
  void (*sum_stencil)(const BlockEntries& entries, i64 begin, i64 rows, i64 length,
                      std::byte* sums);
  void (*sum_slices)(const BlockEntries& entries, std::span<const SortedRow> rows, std::byte* sums);
  /// The first `count` entries, as one row.
  void (*sum_piece)(const BlockEntries& entries, i64 count, std::byte* sum);
  void (*sum_panel_rows)(const BlockEntries& entries, Panel panel, std::span<const u16> ends,
                         std::byte* sums);
  void (*sum_panel_slices)(const BlockEntries& entries, Panel panel,
                           std::span<const SortedRow> rows, std::byte* sums);
  /// The lowest of some columns, and one past the highest.
  Range (*span_of)(const std::byte* columns, i64 count);
  void (*combine)(const Combination& terms, i64 count, std::byte* results);
  /// It conjugates `a`.
  void (*dot)(const std::byte* a, const std::byte* b, i64 count, std::byte* result);
};

/// Columns have 2, 4 or 8 bytes.
const BlockKernels& block_kernels(DType working, i64 column_size);

}  // namespace sennit::sparse
