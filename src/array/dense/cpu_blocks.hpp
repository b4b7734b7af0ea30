// The CPU's own dense products.
#pragma once

#include "array/dense/product.hpp"

namespace sennit::dense {

/// With no more columns than this, memory bounds a product. A BLAS would spend most of its time
/// packing the other operand.
inline constexpr i64 few_columns_on_cpu = 8;

/// Any real product with no more columns than rows, in blocks that fit in the caches.
void multiply_in_blocks(const Product& product);

/// Plain loops, for matrices so small that cutting them into blocks would take longer. All three
/// arrays hold the working type.
void multiply_tiny(const Product& product);

}  // namespace sennit::dense
