// What lies behind the Device and Array handles.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "core/layout.hpp"
#include "core/types.hpp"
#include "sennit/array.hpp"

namespace sennit {

struct DeviceInfo {
  Backend backend = Backend::cpu;
  std::string description;
  i64 memory = 0;
  bool has_float64 = true;
};

namespace detail {

/// A block of memory on a device.
struct Storage {
  virtual ~Storage() = default;

  DeviceState* device = nullptr;
  void* handle = nullptr;
  /// Two blocks can overlap only if they are in the same address `space`. `origin` is the handle's
  /// address there.
  const void* space = nullptr;
  i64 origin = 0;
  /// For wrapped memory, this keeps the caller's allocation alive.
  std::shared_ptr<void> owner;
  /// Whether the memory was wrapped with no owner, so that holding this does not keep it alive.
  bool is_borrowed = false;
};

class DeviceState {
 public:
  DeviceState(DeviceInfo info, int index) : info(std::move(info)), index(index) {}
  virtual ~DeviceState() = default;

  virtual std::shared_ptr<Storage> allocate(i64 bytes) = 0;
  /// Allocates for an array that is freed before the call that made it returns.
  virtual std::shared_ptr<Storage> allocate_scratch(i64 bytes) { return allocate(bytes); }
  /// Wraps the caller's memory, of which only the bytes in `used` will be touched.
  virtual std::shared_ptr<Storage> adopt(void* handle, Range used) = 0;
  /// Throws if the memory is not this device's, where that can be detected.
  virtual void check_memory(void* /*handle*/, Range /*used*/) {}
  virtual void synchronize() = 0;
  virtual void release_memory() = 0;

  DeviceInfo info;
  int index;
  /// This counts the arrays that have been given new storage on the device.
  std::atomic<i64> allocations = 0;
  /// Tests set this to make the allocation with that number fail.
  i64 failing_allocation = -1;
};

/// Gives the library's own code access to an Array's private members.
struct ArrayAccess {
  static Array make(std::shared_ptr<Storage> storage, DType type, const Dims& shape,
                    const Dims& strides, i64 byte_offset = 0) {
    Array array(std::move(storage), type);
    array.shape_ = shape;
    array.strides_ = strides;
    array.byte_offset_ = byte_offset;
    return array;
  }
  static Storage& storage(const Array& array) { return *array.storage_; }
  static const std::shared_ptr<Storage>& shared_storage(const Array& array) {
    return array.storage_;
  }
  static void set_read_only(Array& array, bool read_only) { array.read_only_ = read_only; }
};

}  // namespace detail

using detail::ArrayAccess;
using detail::Storage;

/// Returns a view of the same storage, `byte_shift` further on. The layout is not checked.
Array restride(const Array& array, DType type, const Dims& shape, const Dims& strides,
               i64 byte_shift = 0);
Array read_only_view(Array array);

inline bool on_cpu(const Array& array) {
  return ArrayAccess::storage(array).device->info.backend == Backend::cpu;
}

/// The first element's address in its storage's space.
inline i64 address_of(const Array& array) {
  return ArrayAccess::storage(array).origin + array.byte_offset();
}

/// The first element of a CPU or CUDA array.
inline std::byte* bytes_of(const Array& array) {
  return static_cast<std::byte*>(array.native_handle()) + array.byte_offset();
}

/// The array's layout in bytes from its native handle.
Placement placement_of(const Array& array);

/// Throws if a GPU array is misaligned, since GPUs load only whole, aligned elements.
void check_alignment(std::string_view operation, const Array& array);

}  // namespace sennit
