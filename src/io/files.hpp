// Reading a file of either format.
#pragma once

#include <variant>

#include "io/streams.hpp"
#include "sennit/io.hpp"

namespace sennit::io {

/// A sparse matrix if the file stores coordinates, otherwise an array.
std::variant<Array, SparseMatrix> load_as_stored(const std::filesystem::path& path,
                                                 const LoadOptions& options = {},
                                                 Progress progress = nullptr);

/// Such contents as a matrix.
SparseMatrix as_matrix(const std::variant<Array, SparseMatrix>& contents,
                       const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace sennit::io
