// The loops that rearrange elements on the CPU. They depend only on an element's size, not its
// type.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "copy/cpu/row_prefetcher.hpp"

namespace sennit::copying {

/// How far past its end a kernel may write into a buffer.
inline constexpr i64 overshoot = 64;

/// The fewest bytes in each row of a StreamedTransposition.
inline constexpr i64 least_streamed_row = 16;

/// One byte shuffle. It loads 16 bytes, and stores those that `picks` indexes, or zero for 0x80.
struct ShuffleStep {
  i64 src_offset;
  i64 out_offset;
  std::array<u8, 16> picks;
};

/// A block of `rows` rows of `columns` adjacent cells, to be transposed into `buffer`. A cell is
/// one element, or several that stay together.
struct Transposition {
  const std::byte* src;
  /// The byte offset of each row from `src`.
  const i64* row_offsets;
  i64 rows;
  i64 columns;
  i64 cell_bytes;
  /// Whether each row starts where the last one ends.
  bool rows_adjacent;
  std::byte* buffer;
  i64 pitch;
};

/// A block of cells that is transposed straight into the output, with streaming stores. Each column
/// must become whole cache lines there.
struct StreamedTransposition {
  const std::byte* src;
  const i64* row_offsets;
  i64 rows;
  /// The columns must span `least_streamed_row`. The 64 bytes that end at a row's last column must
  /// be readable, even if they start before `src`.
  i64 columns;
  /// A cell's size must be a power of two, or a multiple of 16.
  i64 cell_bytes;
  std::byte* out;
  /// Where each column goes in the output, in bytes from `out`.
  const i64* column_offsets;
  /// The kernel prefetches the next block through this, between its stores.
  RowPrefetcher upcoming;
};

struct Kernels {
  /// Copies `count` elements. The steps between them are in bytes.
  void (*copy_strided)(const std::byte* src, i64 src_step, std::byte* out, i64 out_step, i64 count);
  void (*transpose)(const Transposition& block);
  /// This kernel is null if the instruction set has no vectors. It issues no fence, so the caller
  /// must.
  void (*stream_transposed)(const StreamedTransposition& block);
  /// Runs the list of steps `count` times, and advances each pointer by its pitch after each.
  void (*shuffle)(std::span<const ShuffleStep> steps, const std::byte* src, i64 src_pitch,
                  std::byte* buffer, i64 pitch, i64 count);
  /// Copies rows of 16 to 256 bytes into the buffer, end to end.
  void (*pack_rows)(const std::byte* src, i64 src_pitch, std::byte* buffer, i64 row_bytes,
                    i64 rows);
};

/// The `transpose` of `kernels_for(any_size)` takes cells of any size and any pitch, and writes
/// nothing past them.
inline constexpr i64 any_size = 16;

/// Returns the kernels for an element size, in the current instruction set. `copy_strided` works
/// only for sizes 1, 2, 4, 8 and 16.
const Kernels& kernels_for(i64 size);

}  // namespace sennit::copying
