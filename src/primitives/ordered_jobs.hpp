// What scans, sorts, compactions and searches ask of the back ends. Every array here is row-major,
// aligned and not empty, and every output is new.
#pragma once

#include <optional>

#include "primitives/buckets.hpp"
#include "primitives/key_order.hpp"
#include "primitives/scan.hpp"
#include "sennit/copy.hpp"

namespace sennit::primitives {

/// `x` itself if it is row-major and aligned, and otherwise a copy that is.
inline Array dense(const Array& x) {
  return x.is_contiguous() && address_of(x) % size_of(x.dtype()) == 0 ? x : copy(x);
}

/// Both arrays have the axes (outer, scanned, inner).
struct ScanJob {
  Array x;
  Array out;
  ScanOp op;

  bool includes_initial() const { return out.shape(1) > x.shape(1); }
  /// The type in which the scan accumulates.
  DType working() const {
    if (is_narrow_float(out.dtype())) return DType::float32;
    if (is_floating(out.dtype())) return out.dtype();
    return size_of(out.dtype()) == 8 ? DType::int64 : DType::int32;
  }
};

void scan_on_cpu(const ScanJob& job);
void scan_on_gpu(const ScanJob& job);

/// Sorts each row of a matrix of real keys.
struct SortJob {
  Array keys;
  KeyOrder order;
  int key_bits;
  /// If there is a `values_out` but there are no `values`, it receives the keys' positions.
  std::optional<Array> values;
  std::optional<Array> keys_out;
  std::optional<Array> values_out;

  i64 rows() const { return keys.shape(0); }
  i64 length() const { return keys.shape(1); }
};

void sort_on_cpu(const SortJob& job);
void sort_on_gpu(const SortJob& job);

Buckets sort_into_buckets_on_cpu(const Array& keys, i64 count, const std::vector<Array>& payloads);

/// The number of elements in a tile. A compaction counts the chosen elements of each tile.
i64 compaction_tile(const Device& device);

/// Sets a bit for each chosen element, and counts them in each tile.
struct MarkJob {
  Array x;
  bool run_starts;
  bool equal_nan;
  Array bits;
  Array counts;
};

void mark_on_cpu(const MarkJob& job);
void mark_on_gpu(const MarkJob& job);

/// Writes the chosen elements of `x` or, without `x`, each chosen `position / stride % extent`.
struct CompactJob {
  Array bits;
  Array offsets;
  i64 size;
  std::optional<Array> x;
  i64 stride;
  i64 extent;
  Array out;

  bool divides() const { return stride != 1 || extent < size; }
};

void compact_on_cpu(const CompactJob& job);
void compact_on_gpu(const CompactJob& job);

struct SearchJob {
  Array sorted;
  Array values;
  bool after_equals;
  Array out;
};

void search_on_cpu(const SearchJob& job);
void search_on_gpu(const SearchJob& job);

}  // namespace sennit::primitives
