// The CPU's inner loops for dense products, on the best instruction set.
#pragma once

#include "core/types.hpp"

namespace sennit::dense {

/// `sums[i][j] += x[i][p] * y[p][j]` over all terms p. Distances are in elements.
struct Block {
  const void* x;
  i64 x_row;
  i64 x_term;
  const void* y;
  i64 y_pitch;
  void* sums;
  i64 sums_pitch;
  i64 rows;
  i64 columns;
  i64 terms;
  /// Whether the sums start from zero, and are not read.
  bool is_first;
};

/// `combine_rows` works on whole vectors of at least this size.
inline constexpr i64 least_vector_bytes = 16;

struct BlockKernels {
  /// Adds up multiples of the rows of `y`, each of which must be contiguous and fill whole vectors.
  void (*combine_rows)(const Block&);
  /// Takes dot products. Each row of `x` and each column of `y` must be contiguous.
  void (*take_dots)(const Block&);
};

/// The kernels for a real type of 32 or 64 bits.
BlockKernels block_kernels(DType working);

}  // namespace sennit::dense
