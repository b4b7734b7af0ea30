// The CPU's innermost loops of gathers and scatters, which take a block of indices at a time.
#pragma once

#include "primitives/indexed/cpu_ranges.hpp"
#include "primitives/indexed/walk.hpp"

namespace sennit::primitives {

/// A block has this many indices, so that they stay in the L1 cache between their check and their
/// use.
inline constexpr i64 block_length = 1024;

/// A block's indices, checked and counted from the start of the axis.
struct Positions {
  const i64* values;
  /// Which of the block's indices are to be used, or null if all are.
  const u16* chosen;
  /// How many are to be used.
  i64 count;
  /// Whether the block is full and all its indices are equal.
  bool is_uniform;
};

/// Reads blocks of a walk's indices, and chooses those whose positions are in the range `owned`.
class IndexReader {
 public:
  IndexReader(const Walk& walk, Outside outside, Range owned);

  /// The result is valid until the next call.
  Positions read(const std::byte* first, i64 step, i64 count);
  /// Whether any index so far was outside the axis.
  bool met_outside() const { return met_outside_; }

 private:
  const i64* widened(const std::byte* first, i64 step, i64 count);

  DType type_;
  i64 length_;
  bool clips_;
  Range owned_;
  bool met_outside_ = false;
  i64 buffer_[block_length];
  u16 chosen_[block_length + list_overshoot];
};

/// Item `i` is at `indexed + i * indexed_step + position * stride` and `dense + i * dense_step`.
/// It is a row of elements that share the index. Distances are in bytes.
struct IndexedBlock {
  Positions positions;
  std::byte* indexed;
  i64 indexed_step;
  i64 stride;
  std::byte* dense;
  i64 dense_step;
  i64 row_length;
  i64 indexed_row_step;
  i64 dense_row_step;
  /// Whether the indexed array is too large for the near caches.
  bool prefetches;
  /// The address of the next block's indices, and the distance between them.
  i64 next_indices;
  i64 index_step;
};

using BlockKernel = void (*)(const IndexedBlock&);

BlockKernel moving_kernel(i64 size, Direction direction);
BlockKernel combining_kernel(DType type, Reduce reduce);

}  // namespace sennit::primitives
