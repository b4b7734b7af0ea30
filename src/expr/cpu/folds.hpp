// The loops that reduce values which a routine has left in a buffer. Their order of operations
// depends on the counts alone, and is the same for every instruction set.
#pragma once

#include "expr/ops.hpp"

namespace sennit::expr::host {

struct Folds {
  /// Folds each of `rows` adjacent rows to one value. It may read a cache line past the last row.
  void (*fold_rows)(const void* values, i64 rows, i64 length, void* results);
  /// Folds each value into the total at the same position. The two ranges must not overlap.
  void (*accumulate)(void* totals, const void* values, i64 count);
};

Folds folds_for(Op op, DType type);

}  // namespace sennit::expr::host
