// Arrays over new memory, and over the caller's.
#pragma once

#include "sennit/interop.hpp"

namespace sennit {

/// An array whose elements are adjacent, with its axes in memory as `order` lists them, outermost
/// first.
Array empty_in_order(const Dims& shape, const Dims& order, DType type, const Device& device);

/// `empty`, for an array that is gone before the call that made it returns. Unlike `empty`, it
/// works while a CUDA graph is being captured.
Array scratch_array(const Dims& shape, DType type, const Device& device);

/// `wrap`, without asking the driver whose memory it is.
Array wrap_trusted(void* handle, const Dims& shape, DType type, const Device& device,
                   WrapOptions&& options);

}  // namespace sennit
