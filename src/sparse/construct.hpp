// Making matrices inside the library.
#pragma once

#include "core/integers.hpp"
#include "sennit/sparse.hpp"

namespace sennit::sparse {

/// The type in which a matrix stores values that are given as `given`.
DType value_type(DType given, std::optional<DType> wanted);

/// Sorts valid coordinates on the CPU by row. With `remember_order`, `update_values` takes values
/// in the order of `arrays`; without, in that of `to_csr`.
SparseMatrix from_coordinates(const Coo& arrays, const Dims& shape, const SparseOptions& options,
                              bool remember_order);

/// A matrix with the structure in `arrays`, which `a.to_csr()` gave, and other values.
SparseMatrix with_values(const SparseMatrix& a, const Csr& arrays, const Array& values);

}  // namespace sennit::sparse
