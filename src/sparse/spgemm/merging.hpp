// Sparse products on a GPU whose rows are all short, as those of meshes are.
#pragma once

#include "sparse/gpu/structure_kernels.hpp"

namespace sennit::sparse {

/// Merges the rows of `b` in registers. The factors are as product.hpp's back ends take them.
class RowMerger {
 public:
  /// Returns nothing if the hash tables would be quicker. The choice depends on the structures
  /// alone, and it waits for the GPU.
  static std::optional<RowMerger> choose(const CsrArrays& a, const CsrArrays& b);

  CsrArrays product(const CsrArrays& a, const CsrArrays& b) const;
  /// Writes the values of the product, whose structure has these offsets.
  void set_values(const CsrArrays& a, const CsrArrays& b, const Array& indptr,
                  const Array& values) const;

 private:
  /// The lengths of every `stride`th row of the product.
  Array count(const CsrArrays& a, const CsrArrays& b, i64 stride) const;
  /// Writes the product's values, and its columns too unless `columns` is null.
  void list(const CsrArrays& a, const CsrArrays& b, const Array& indptr, const Array* columns,
            const Array& values) const;
  StructureVariant variant_for(StructureKernel kernel, const CsrArrays& a) const;
  i64 groups_for(const StructureVariant& variant, i64 rows) const {
    return ceil_div(rows << log_team_, i64{1} << variant.group.log_threads);
  }

  int cursors_ = 0;
  int log_team_ = 0;
};

}  // namespace sennit::sparse
