// Arrays over new memory, and over the caller's.
#pragma once

#include "sennit/interop.hpp"

namespace sennit {

/// Allocates a dense array whose axes lie in memory as `order` lists them, outermost first.
Array empty_in_order(const Dims& shape, const Dims& order, DType type, const Device& device);

/// Like `empty`, for an array that is freed before the call that made it returns. Unlike `empty`,
/// it works while a CUDA graph is being captured.
Array scratch_array(const Dims& shape, DType type, const Device& device);

/// Like `wrap`, but does not ask the driver which device the memory belongs to.
Array wrap_trusted(void* handle, const Dims& shape, DType type, const Device& device,
                   WrapOptions&& options);

}  // namespace sennit
