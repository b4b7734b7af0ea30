// CSR products on a GPU.
#pragma once

#include "sparse/gpu/launch.hpp"
#include "sparse/pattern.hpp"

namespace sennit::sparse {

/// `positions` says where each entry's value is, if not at the entry's own position.
void multiply_on_gpu(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
                     const Product& product, Scratch& scratch);

}  // namespace sennit::sparse
