// Sparse products on the CPU in which the second matrix has short rows.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Whether a loop over each of this matrix's rows would spend its time on mispredicted branches.
bool has_short_rows(const Structure& b);

// These take what product.hpp's back ends take, and give the same bits as the CPU's.
CsrArrays flattened_product(const CsrArrays& a, const CsrArrays& b);
void flattened_values(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out);

}  // namespace sennit::sparse
