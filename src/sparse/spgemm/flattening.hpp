// Sparse products on the CPU in which the second matrix has short rows.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Whether a loop over each of this matrix's rows would spend its time on mispredicted branches.
bool has_short_rows(const Structure& b);

// These functions take the same operands as the back ends in product.hpp, and give the same bits as
// `product_values_on_cpu`.
CsrArrays flattened_product(const CsrArrays& a, const CsrArrays& b);
void flattened_values(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out);

}  // namespace sennit::sparse
