// CSR products on a GPU.
#pragma once

#include "sparse/gpu/launch.hpp"
#include "sparse/pattern.hpp"

namespace sennit::sparse {

void multiply_on_gpu(Pattern& pattern, const Array& values, const Product& product,
                     Scratch& scratch);

/// `out = values[order]` for plain vectors, of which `order` and `out` start their storage.
void gather_on_gpu(const Array& values, const Array& order, const Array& out);

}  // namespace sennit::sparse
