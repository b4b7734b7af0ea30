// Making matrices from structures that the library knows to be valid, and taking them apart.
#pragma once

#include "sparse/state.hpp"

namespace sennit::sparse {

/// The type in which a matrix stores values of type `given`. If `wanted` is set, it is checked and
/// returned.
DType value_type(std::string_view operation, DType given, std::optional<DType> wanted = {});

/// Makes a matrix that takes ownership of the values. They are converted only if a matrix cannot
/// hold their type.
SparseMatrix make_matrix(const Plain& matrix);
SparseMatrix make_canonical(const CsrArrays& arrays);

/// Sorts coordinates by row, stably. They must be valid, plain, and in the `index_type` of their
/// axes' lengths. The result may share their arrays. If the entries move, `order` is set to their
/// old positions.
CsrArrays compress_rows(const Coo& entries, const Dims& shape,
                        std::optional<Array>* order = nullptr);

/// The matrix as plain CSR, with the handle's transposition and conjugation applied.
Plain plain_form(const SparseMatrix& a);
/// The same with sorted columns and summed duplicates.
Plain canonical_form(const SparseMatrix& a);

}  // namespace sennit::sparse
