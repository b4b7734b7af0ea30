// Arrays and their views.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "sennit/device.hpp"
#include "sennit/dims.hpp"
#include "sennit/dtype.hpp"
#include "sennit/export.hpp"
#include "sennit/index.hpp"

namespace sennit {

namespace detail {
struct Storage;
struct ArrayAccess;
}  // namespace detail

/// A shared handle to storage, with a shape, strides and an offset. Like a pointer, a const handle
/// still lets its elements be written, and one that was moved from must be assigned before use.
class SENNIT_API Array {
 public:
  /// An array of shape (0,) on the CPU.
  Array();
  Array(const Array&) = default;
  Array(Array&&) = default;

  /// Rebinds the handle. `a[0] = b` does not compile: write `copy(b, a[0])`.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & = default;

  const Dims& shape() const { return shape_; }
  /// The length of one axis; negative axes count from the end.
  std::int64_t shape(int axis) const;
  /// The step between elements along each axis. It is counted in elements, and may be negative.
  const Dims& strides() const { return strides_; }
  int ndim() const { return shape_.size(); }
  std::int64_t size() const;
  std::int64_t nbytes() const { return size() * itemsize(dtype_); }
  DType dtype() const { return dtype_; }
  Device device() const;
  bool read_only() const { return read_only_; }
  /// Whether the elements are adjacent, in row-major order.
  bool is_contiguous() const;

  /// The storage's host pointer, CUDA pointer or `cl_mem`.
  void* native_handle() const;
  /// The distance from `native_handle()` to the first element.
  std::int64_t byte_offset() const { return byte_offset_; }
  /// A pointer to the first element. The array must be on the CPU or CUDA, and have the type `T`.
  template <class T>
  T* data() const {
    return static_cast<T*>(checked_data(dtype_of<std::remove_const_t<T>>(), !std::is_const_v<T>));
  }

  /// Indexing gives a view: `a[2]`, `a[Slice{1, -1}]`, `a[{ellipsis, Slice{.step = -1}}]`.
  Array operator[](const Index& index) const { return (*this)[std::span(&index, 1)]; }
  Array operator[](std::initializer_list<Index> indices) const {
    return (*this)[std::span(indices.begin(), indices.size())];
  }
  Array operator[](std::span<const Index> indices) const;
  /// A view that slices one axis.
  Array slice(int axis, const Slice& range) const;
  /// A view whose axis `i` is this array's axis `axes[i]`.
  Array permute(const Dims& axes) const;
  /// A view with the axes reversed.
  Array T() const;
  /// A view of the same bytes as another type. If the item size differs, the last axis's length
  /// changes to match.
  Array view(DType type) const;
  /// A view where the strides allow it, otherwise a copy. One length may be -1.
  Array reshape(const Dims& shape) const;

  /// This array if it is on `device`, otherwise a contiguous copy there.
  Array to(const Device& device) const;
  /// The only element, converted to `T`.
  template <class T>
  T item() const {
    T value{};
    read_item(&value, dtype_of<T>());
    return value;
  }
  /// The elements in row-major order, converted to `T`.
  template <class T>
  std::vector<T> to_vector() const {
    static_assert(!std::is_same_v<T, bool>, "std::vector<bool> packs bits: use std::uint8_t");
    std::vector<T> values(static_cast<std::size_t>(size()));
    read(values.data(), dtype_of<T>());
    return values;
  }

 private:
  friend struct detail::ArrayAccess;
  Array(std::shared_ptr<detail::Storage> storage, DType type);
  void* checked_data(DType type, bool writing) const;
  void read(void* host, DType type) const;
  void read_item(void* host, DType type) const;

  std::shared_ptr<detail::Storage> storage_;
  std::int64_t byte_offset_ = 0;
  DType dtype_;
  bool read_only_ = false;
  Dims shape_;
  Dims strides_;
};

/// An array that a call writes. Any Array converts to it. An Expr does not, since the call would
/// write a temporary.
struct Output : Array {
  Output(const Array& array) : Array(array) {}
};

}  // namespace sennit
