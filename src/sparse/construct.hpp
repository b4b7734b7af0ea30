// Making matrices inside the library, which vouches for their structure, and taking them apart.
#pragma once

#include "sparse/state.hpp"

namespace sennit::sparse {

/// The type in which a matrix stores values that are given as `given`.
DType value_type(std::string_view operation, DType given, std::optional<DType> wanted = {});

/// A matrix that takes the values over, and converts them only if a matrix cannot hold their type.
SparseMatrix make_matrix(const Plain& matrix);
SparseMatrix make_canonical(const CsrArrays& arrays);

/// Sorts valid coordinates by row, and keeps the order within each row. They are plain, and in the
/// `index_type` of their axes' lengths. The result may share the arrays. `order` is set to the
/// entries' old positions, if they move.
CsrArrays compress_rows(const Coo& entries, const Dims& shape,
                        std::optional<Array>* order = nullptr);

/// The matrix that a handle shows, with any transposition and conjugation applied.
Plain plain_form(const SparseMatrix& a);
/// The same with sorted columns and summed duplicates.
Plain canonical_form(const SparseMatrix& a);

}  // namespace sennit::sparse
