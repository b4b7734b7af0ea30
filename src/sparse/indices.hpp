// Index arrays on the host: the work of building and checking a matrix's structure.
#pragma once

#include <string_view>

#include "core/storage.hpp"

namespace sennit::sparse {

/// int32 if it holds values up to `largest`, otherwise int64.
DType index_type(i64 largest);

/// Calls `visit` with a pointer to the elements of a contiguous int32 or int64 array on the CPU.
template <class Visitor>
decltype(auto) visit_indices(const Array& array, Visitor&& visit) {
  if (array.dtype() == DType::int32) return visit(reinterpret_cast<i32*>(bytes_of(array)));
  return visit(reinterpret_cast<i64*>(bytes_of(array)));
}

/// Whether kernels can read an array in place as a plain vector of `type` on `device`.
bool is_plain(const Array& array, DType type, const Device& device);
/// The array itself if so, otherwise a copy that is.
Array as_plain(const Array& array, DType type, const Device& device);

/// Any integer vector as a plain int32 or int64 one on the CPU.
Array host_indices(std::string_view name, const Array& array);

/// Refuses an index outside [0, limit), and says where it is.
void check_indices(std::string_view name, const Array& indices, i64 limit);
void check_indptr(const Array& indptr, i64 rows, i64 entries);

/// A stable counting sort.
struct Buckets {
  /// Where each key's positions start in `order`, and where the last one's end.
  Array starts;
  /// The keys' positions in sorted order; nothing if they were sorted already.
  std::optional<Array> order;
};
Buckets sort_into_buckets(const Array& keys, i64 key_count);

inline std::optional<Array> moved_to(const std::optional<Array>& order, const Device& device) {
  return order ? std::optional(order->to(device)) : std::nullopt;
}

/// The row of each entry.
Array expand_rows(const Array& indptr);

/// `values[order]` on any device, or `values` without an order. The order must be in range.
Array gather(const Array& values, const std::optional<Array>& order);
/// The same on the CPU, for one range of the order and elements of `size` bytes.
void gather_bytes(const std::byte* values, i64 size, const Array& order, Range range,
                  std::byte* out);

}  // namespace sennit::sparse
