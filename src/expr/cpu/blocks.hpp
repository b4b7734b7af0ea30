// The CPU runs a pass as 2-D blocks. The innermost axis gives the columns, and one other the rows.
#pragma once

#include "expr/cpu/routine.hpp"

namespace sennit::expr::host {

/// A piece is the part of a block that a routine with buffers takes at a time. More elements would
/// fall out of the L1 cache, and keep a piece's arithmetic from overlapping the next one's loads.
inline constexpr i64 piece_capacity = 512;
/// Rows with gaps between them, as in a cropped array, must be copied to lie end to end. From this
/// length it is faster to start a kernel for each.
inline constexpr i64 least_single_gapped_row = 96;

/// A byte offset or an address for each operand.
using Offsets = std::array<i64, max_operands>;

struct Block : Extents {
  /// Sets only the operands in use. Copying all of `at` would take as long as a short row's work.
  void start_at(Extents extents, const Offsets& origins, int operands) {
    static_cast<Extents&>(*this) = extents;
    for (int k = 0; k < operands; ++k) at[k] = origins[k];
  }

  Offsets at;
};

/// What all of a pass's blocks have in common.
struct BlockLayout {
  /// A block with several rows has `columns` columns. `next_axis` is the axis that advances after a
  /// row, if that is not `row_axis`. Prefetches follow it.
  BlockLayout(const Pass& pass, int row_axis, i64 columns, int next_axis = none);

  /// Redirects an output to a buffer in which a block's rows lie end to end, as a reduction's terms
  /// need. `size` is the bytes in one value.
  void divert(int operand, i64 size);

  i64 columns;
  /// How many rows a piece holds.
  i64 piece_rows;
  Offsets row_strides;
  Offsets column_strides;
  /// Each input's prefetch distance in bytes, or 0 if it is not prefetched.
  Offsets ahead;
  bool prefetches_gathers;
  /// Whether each output is written with streaming stores. For a diverted output, this applies to
  /// the final results and not to the buffer.
  std::array<bool, max_operands> streams;
  Variant variant;
};

/// A range of coordinates for each axis of a pass.
using Box = std::vector<Range>;

/// Restricts a pass to a box. The result must be simplified before it is run.
Pass part_of(Pass pass, const Box& box);

Offsets origins_of(const Pass& pass);

/// Returns the axis for the rows, or `none`. It is the last but one, unless blocks would be tiny.
int choose_row_axis(const Pass& pass);

/// Returns the memory traffic in bytes: each operand's distinct elements, and all that is gathered.
i64 traffic_of(const Pass& pass);
/// Estimates the time that a pass takes, as the number of bytes that would take as long to move.
i64 work_of(const Pass& pass);

}  // namespace sennit::expr::host
