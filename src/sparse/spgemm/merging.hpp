// Sparse products on a GPU whose rows are all short, as those of meshes are.
#pragma once

#include "sparse/gpu/structure_kernels.hpp"

namespace sennit::sparse {

/// Merges the rows of `b` in registers. The factors are as product.hpp's back ends take them.
class RowMerger {
 public:
  /// There is none if the hash tables would be quicker. The choice depends on the structures alone,
  /// and it waits for the GPU.
  static std::optional<RowMerger> choose(const CsrArrays& a, const CsrArrays& b);

  CsrArrays product() const;
  /// Writes the values of the product, whose structure has these offsets.
  void set_values(const Array& indptr, const Array& values) const;

 private:
  RowMerger(const CsrArrays& a, const CsrArrays& b) : a_(a), b_(b) {}
  /// The lengths of every `stride`th row of the product.
  Array count(i64 stride) const;
  void list(const Array& indptr, const Array* columns, const Array& values) const;
  StructureVariant variant(StructureKernel kernel) const;
  i64 groups(i64 rows) const;

  const CsrArrays& a_;
  const CsrArrays& b_;
  int cursors_ = 0;
  int log_team_ = 0;
};

}  // namespace sennit::sparse
