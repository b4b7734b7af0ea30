// Sharing a matrix's rows out among the CPU's threads.
#pragma once

#include "cpu/threads.hpp"

namespace sennit::sparse {

/// Runs `task` in parallel on ranges of rows, which are balanced by their entries plus their rows.
/// `work_before(row)` counts the entries before a row, and `bytes` is the cost of an entry or a
/// row.
template <class Count>
void parallel_rows(i64 rows, const Count& work_before, i64 bytes, FunctionRef<void(Range)> task) {
  const auto first_row = [&](i64 work) {
    i64 low = 0;
    for (i64 high = rows; low < high;) {
      const i64 middle = (low + high) / 2;
      if (work_before(middle) + middle < work) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  const i64 total = work_before(rows) + rows;
  cpu::parallel_ranges(total, total * bytes, [&](Range work) {
    task({first_row(work.begin), first_row(work.end)});
  });
}

template <class Offset>
void parallel_rows(i64 rows, Offset* indptr, i64 bytes, FunctionRef<void(Range)> task) {
  parallel_rows(
      rows, [&](i64 row) -> i64 { return indptr[row]; }, bytes, task);
}

}  // namespace sennit::sparse
