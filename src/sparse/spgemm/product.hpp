// A sparse matrix times another. Both are canonical, and their values have one working type. Each
// entry's terms are added in a fixed order.
#pragma once

#include "sparse/spgemm/merging.hpp"
#include "sparse/state.hpp"

namespace sennit::sparse {

/// The canonical product. It waits for a GPU, to count the entries before it allocates them.
CsrArrays sparse_product(const CsrArrays& a, const CsrArrays& b);

/// Computes only the product's values. `product` is its structure, from an earlier call.
Array product_values(const CsrArrays& a, const CsrArrays& b, const Structure& product);

/// A product that finds its structure and its method once, and after that only its values.
class KeptProduct {
 public:
  /// Every call's factors have the first call's structures.
  Plain operator()(const CsrArrays& a, const CsrArrays& b);

 private:
  std::shared_ptr<Pattern> pattern_;
  std::optional<RowMerger> merger_;
};

/// How many terms each row of the product has, as int64.
Array count_terms(const Structure& a, const Structure& b);

// The back ends. Both factors have entries, all their index arrays have one type, and `b` has fewer
// than 2^31 columns. The product's indices have that type too. A structure is returned with room
// for its values. The functions that fill those in take it with an `indptr` of int64.
CsrArrays product_structure_on_cpu(const CsrArrays& a, const CsrArrays& b);
CsrArrays product_structure_on_gpu(const CsrArrays& a, const CsrArrays& b);
void product_values_on_cpu(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out);
void product_values_on_gpu(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out);

}  // namespace sennit::sparse
