// The CPU's own dense products.
#pragma once

#include "array/dense/product.hpp"

namespace sennit::dense {

/// A product with at most this many columns is bound by memory, and a BLAS would spend most of its
/// time packing the other operand.
inline constexpr i64 few_columns_on_cpu = 8;

/// Computes any real product with no more columns than rows, in blocks that fit in the caches.
void multiply_in_blocks(const Product& product);

/// Computes a product in plain loops, for matrices so small that cutting them into blocks would
/// take longer. All three arrays must have the working type.
void multiply_tiny(const Product& product);

}  // namespace sennit::dense
