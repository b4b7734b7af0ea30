// Moving data between the host and a GPU. The host packs, converts and unpacks one piece while the
// link carries another.
#pragma once

#include "core/function_ref.hpp"
#include "sennit/array.hpp"

namespace sennit::copying {

/// Whether the two arrays can be the ends of a transfer with no temporary on the GPU. That needs
/// `on_gpu` to be dense, and (unless it is small) the host not to transpose or repeat elements.
bool crosses_directly(const Array& on_gpu, const Array& on_host);

/// In `upload` and `download`, the arrays have the same shape, and the GPU's is dense.
void upload(const Array& src, const Array& out, double scale);
/// `meanwhile` can queue more work behind the transfer, which the call does not wait for.
void download(
    const Array& src, const Array& out, double scale, FunctionRef<void()> meanwhile = [] {});

}  // namespace sennit::copying
