// Sharing memory and contexts with other libraries.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "sennit/array.hpp"
#include "sennit/stream.hpp"

namespace sennit {

struct WrapOptions {
  /// The strides are counted in elements. By default they are row-major.
  std::optional<Dims> strides = std::nullopt;
  /// The distance from the handle to the first element.
  std::int64_t byte_offset = 0;
  /// Sennit holds this pointer until the last view is gone and the work queued on the memory has
  /// run, so it can keep the memory alive.
  std::shared_ptr<void> owner = nullptr;
  bool read_only = false;
};

/// An array over the caller's host pointer, CUDA pointer or `cl_mem`, which Sennit never frees.
/// On a GPU the first element must be aligned to its size.
SENNIT_API Array wrap(void* handle, const Dims& shape, DType type, const Device& device = {},
                      WrapOptions options = {});

/// Wraps a typed pointer. A pointer to const gives a read-only array.
template <class T>
Array wrap(T* data, const Dims& shape, const Device& device = {}, WrapOptions options = {}) {
  using Element = std::remove_const_t<T>;
  options.read_only = options.read_only || std::is_const_v<T>;
  return wrap(const_cast<Element*>(data), shape, dtype_of<Element>(), device, std::move(options));
}

/// The device for the caller's `cl_context` and one `cl_device_id` in it, by default the first.
/// Sennit retains the context for the life of the process.
SENNIT_API Device opencl_device(void* context, void* device_id = nullptr);

/// A GPU's `CUcontext` or `cl_context`.
SENNIT_API void* native_context(const Device& device);

/// Call before other code uses an array on `stream`. The stream waits for Sennit's work on the
/// array, and once the array is gone its memory is not reused ahead of that other code.
SENNIT_API void hand_over(const Array& array, const Stream& stream);

/// Call after other code has queued work on an array on `stream`. Sennit's later uses of the array
/// come after that work, on any stream.
SENNIT_API void take_over(const Array& array, const Stream& stream);

}  // namespace sennit
