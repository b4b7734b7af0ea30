// CSR products on the CPU.
#pragma once

#include "sparse/pattern.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// `positions` says where each entry's value is, if not at the entry's own position.
void multiply_on_cpu(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
                     const Product& product);

}  // namespace sennit::sparse
