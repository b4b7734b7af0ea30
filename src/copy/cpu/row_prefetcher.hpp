// Prefetching a tile's rows a few cache lines at a time.
#pragma once

#include "cpu/addresses.hpp"

namespace sennit::copying {

/// Prefetches some rows in instalments, so that a copy can spread the prefetches among its stores.
/// A burst of prefetches stalls the core, and leaves memory idle until the next burst.
class RowPrefetcher {
 public:
  /// A default prefetcher fetches nothing.
  RowPrefetcher() = default;
  /// Fetches `bytes` from `base + row_offsets[i]`, for every `step`th of `rows` rows.
  RowPrefetcher(i64 base, const i64* row_offsets, i64 rows, i64 step, i64 bytes)
      : base_(base), row_offsets_(row_offsets), rows_(rows), step_(step), bytes_(bytes) {}

  /// Estimates how many cache lines each call of `fetch` must take, to finish in `calls` calls.
  i64 share(i64 calls) const {
    const auto starts_a_line = [&](i64 row) {
      return (base_ + row_offsets_[row]) % cpu::cache_line == 0;
    };
    const bool is_aligned =
        rows_ == 0 || (starts_a_line(0) && starts_a_line(rows_ / 2) && starts_a_line(rows_ - 1));
    const i64 row_lines =
        ceil_div(bytes_ + (is_aligned ? 0 : cpu::cache_line - 1), cpu::cache_line);
    return ceil_div(ceil_div(rows_, step_) * row_lines, calls);
  }

  void fetch(i64 lines) {
    for (; lines > 0; --lines, next_ += cpu::cache_line) {
      if (next_ >= end_) {
        if (row_ >= rows_) return;
        const i64 start = base_ + row_offsets_[row_];
        row_ += step_;
        next_ = start & -cpu::cache_line;
        end_ = start + bytes_;
      }
      cpu::prefetch_line(next_);
    }
  }

 private:
  i64 base_ = 0;
  const i64* row_offsets_ = nullptr;
  i64 rows_ = 0;
  i64 step_ = 1;
  i64 bytes_ = 0;
  i64 row_ = 0;
  /// The addresses in the current row that are still to be fetched.
  i64 next_ = 0;
  i64 end_ = 0;
};

}  // namespace sennit::copying
