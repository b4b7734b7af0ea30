// Handing a dense product to a BLAS, on the CPU or on a GPU.
#pragma once

#include "array/dense/product.hpp"
#include "core/gemm.hpp"

namespace sennit::dense {

/// Whether a BLAS has the product's type, and integers wide enough for its lengths.
bool suits_blas(const Product& product);

/// Calls `run` for each batch of the product, with the arrays that the call reads and writes.
/// Operands that are not of `operand_type`, or not laid out as a BLAS wants, are copied first.
void run_in_blas(const Product& product, DType operand_type,
                 FunctionRef<void(const Gemm&, const Product&)> run);

}  // namespace sennit::dense
