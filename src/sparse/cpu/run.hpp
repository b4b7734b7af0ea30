// CSR products on the CPU.
#pragma once

#include "sparse/pattern.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

void multiply_on_cpu(Pattern& pattern, const Array& values, const Product& product);
/// Multiplies by the transpose by scattering the stored rows, so it builds no transposed structure.
void multiply_transposed_on_cpu(Pattern& pattern, const Array& values, const Product& product);

}  // namespace sennit::sparse
