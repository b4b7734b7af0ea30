// The archives of SciPy's `save_npz`.
#pragma once

#include "io/entries.hpp"
#include "io/npz.hpp"

namespace sennit::io {

bool holds_sparse_matrix(const NpzReader& archive);

/// Reads the formats csr, csc, coo, bsr and dia.
FileEntries read_scipy_matrix(const NpzReader& archive, std::optional<DType> untyped);
/// Reads the same formats in pieces. Only for csr, csc and coo is the matrix never held whole.
void read_scipy_matrix_in_pieces(const NpzReader& archive, std::optional<DType> untyped,
                                 PieceTaker take);

/// Writes the format csr.
void write_scipy_matrix(const std::filesystem::path& path, const Csr& arrays, const Dims& shape,
                        bool compressed);

}  // namespace sennit::io
