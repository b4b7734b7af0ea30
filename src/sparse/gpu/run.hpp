// CSR products on a GPU.
#pragma once

#include "sparse/gpu/launch.hpp"
#include "sparse/pattern.hpp"

namespace sennit::sparse {

/// If `positions` is given, entry i has the value `values[positions[i]]`, as in a transposed
/// product.
void multiply_on_gpu(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
                     const Product& product, Scratch& scratch);

}  // namespace sennit::sparse
