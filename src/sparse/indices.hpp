// The plain vectors that a matrix is made of: contiguous, aligned, and of a given type and device.
#pragma once

#include "core/storage.hpp"
#include "primitives/buckets.hpp"

namespace sennit::sparse {

using primitives::index_type;

/// Calls `visit` with a pointer to the elements of a contiguous int32 or int64 array on the CPU.
template <class Visitor>
decltype(auto) visit_indices(const Array& array, Visitor&& visit) {
  if (array.dtype() == DType::int32) return visit(reinterpret_cast<i32*>(bytes_of(array)));
  return visit(reinterpret_cast<i64*>(bytes_of(array)));
}

/// The elements of a contiguous array on the CPU.
template <class T>
T* elements_of(const Array& array) {
  return reinterpret_cast<T*>(bytes_of(array));
}

/// Whether kernels can read an array in place as a plain vector of `type` on `device`.
bool is_plain(const Array& array, DType type, const Device& device);
/// The array itself if it is plain, and otherwise a plain copy.
Array as_plain(const Array& array, DType type, const Device& device);
inline Array as_plain(const Array& array, DType type) {
  return as_plain(array, type, array.device());
}

inline std::optional<Array> moved_to(const std::optional<Array>& array, const Device& device) {
  return array ? std::optional(array->to(device)) : std::nullopt;
}

/// `values[order]`, or `values` itself without an order.
Array in_order(const Array& values, const std::optional<Array>& order);

}  // namespace sennit::sparse
