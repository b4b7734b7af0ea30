// The loops that bring values of any layout into a buffer, in which the rows lie end to end.
#pragma once

#include <cstddef>
#include <optional>

#include "core/integers.hpp"

namespace sennit::expr::host {

struct Extents {
  i64 rows;
  i64 columns;

  i64 size() const { return rows * columns; }
};

/// Where a rectangle of values lies in memory. The strides are in bytes.
struct Rectangle {
  i64 address;
  i64 row_stride;
  i64 column_stride;

  bool is_dense(Extents extents, i64 size) const {
    return (column_stride == size || extents.columns == 1) &&
           (extents.rows == 1 || row_stride == extents.columns * size);
  }
};

/// A run of adjacent gathered values is prefetched this many bytes ahead.
inline constexpr i64 run_prefetch_bytes = 16 * KiB;

/// The loops for values of one size. Each may write a cache line past the end of its buffer.
struct Staging {
  void (*fetch)(Rectangle from, Extents extents, std::byte* buffer);
  /// Like `fetch`, but adds each value's own byte offset, an integer of 4 or 8 bytes. The memory
  /// after a run of adjacent values may be prefetched.
  void (*gather)(Rectangle from, const std::byte* offsets, i64 offset_size, Extents extents,
                 bool prefetches, std::byte* buffer);
  /// Returns the address of the first value if `gather` would read one row of adjacent values.
  std::optional<i64> (*find_run)(Rectangle from, const std::byte* offsets, i64 offset_size,
                                 i64 count);
  /// Writes each element's address as its value, without reading memory.
  void (*count)(Rectangle positions, Extents extents, std::byte* buffer);
  /// Makes complex numbers of their parts.
  void (*interleave)(const std::byte* real, const std::byte* imag, i64 count, std::byte* buffer);
};

const Staging& staging_for(i64 size);

/// Copies between any two layouts, and writes nothing but the values.
void copy_rectangle(Rectangle from, Rectangle to, Extents extents, i64 size);

}  // namespace sennit::expr::host
