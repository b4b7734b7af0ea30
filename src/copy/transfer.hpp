// Moving data between the host and a GPU. The host packs, converts and unpacks one piece while the
// link carries another.
#pragma once

#include "core/function_ref.hpp"
#include "sennit/array.hpp"

namespace sennit::copying {

/// Whether `on_gpu` can be one end of a transfer with `on_host` at the other: its elements are
/// adjacent in memory, and the host need not transpose or repeat any.
bool crosses_directly(const Array& on_gpu, const Array& on_host);

/// For arrays of one shape, of which the GPU's has adjacent elements.
void upload(const Array& src, const Array& out, double scale);
/// `meanwhile` can queue more work behind the transfer, which the call does not wait for.
void download(
    const Array& src, const Array& out, double scale, FunctionRef<void()> meanwhile = [] {});

}  // namespace sennit::copying
