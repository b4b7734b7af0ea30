// The part of a GPU product that does not depend on the matrix's format.
#pragma once

#include "gpu/gpu.hpp"
#include "sparse/gpu/variants.hpp"
#include "sparse/pattern.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// Refuses a product that the device lacks the arithmetic for.
ProductVariant product_variant(const Product& product, DType value_type);
DenseOperands dense_operands(const Product& product);

/// The columns of `x` that one thread can load at once, and the threads that lie along a row.
struct Panel {
  i64 width;
  int log_lanes;

  i64 count(const Product& product) const {
    return ceil_div(product.columns(), width << log_lanes);
  }
};

/// Nothing if the product is better done a column at a time.
std::optional<Panel> choose_panel(const Product& product);

/// The launch that adds up the pieces of long rows.
class LongRowSums {
 public:
  LongRowSums(const ProductVariant& variant, const Product& product, const Array& long_rows,
              i64 count);
  void enqueue(gpu::Queue queue, const Array& partial) const;

 private:
  const Product& product_;
  const Array& long_rows_;
  i64 sums_;
  gpu::Kernel* kernel_;
};

}  // namespace sennit::sparse
