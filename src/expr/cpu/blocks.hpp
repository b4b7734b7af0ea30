// How a pass is seen as rectangles: its innermost axis gives the columns, and one other the rows.
#pragma once

#include "expr/cpu/routine.hpp"

namespace sennit::expr::host {

/// The elements that a routine with buffers takes at a time. More would fall out of the nearest
/// cache, and would keep one piece's arithmetic from overlapping the next one's loads.
inline constexpr i64 piece_capacity = 512;

/// A number of bytes for each operand.
using Offsets = std::array<i64, max_operands>;

struct Block : Extents {
  /// Copying all of `at` would take as long as a short row's arithmetic.
  void start_at(Extents extents, const Offsets& origins, int operands) {
    static_cast<Extents&>(*this) = extents;
    for (int k = 0; k < operands; ++k) at[k] = origins[k];
  }

  Offsets at;
};

/// What all of a pass's blocks have in common.
struct BlockLayout {
  /// A block with several rows has `columns` columns. `next_axis` is the one that moves on after a
  /// row, if that is not the rows' own.
  BlockLayout(const Pass& pass, int row_axis, i64 columns, int next_axis = none);

  /// Sends an operand's values to a buffer, in which a block's rows lie end to end.
  void divert(int operand, i64 size);

  i64 columns;
  /// How many rows a piece holds.
  i64 piece_rows;
  Offsets row_strides;
  Offsets column_strides;
  /// From an input's element to one that will be needed soon, or 0 if none is prefetched.
  Offsets ahead;
  bool prefetches_gathers;
  /// Whether each output goes around the caches, even one that is diverted first.
  std::array<bool, max_operands> streams;
  Variant variant;
};

bool is_worth_streaming(const Pass& pass, int output, i64 traffic);
Offsets origins_of(const Pass& pass);

/// The axis for the rows, or `none`. It is the next one, unless that would make tiny blocks.
int choose_row_axis(const Pass& pass);

/// The bytes of the operands' distinct elements, and of those that are gathered.
i64 traffic_of(const Pass& pass);
/// The time that a pass takes, in bytes that would take as long to move.
i64 work_of(const Pass& pass);

}  // namespace sennit::expr::host
