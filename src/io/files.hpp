// Reading and writing a file of any format, for the command.
#pragma once

#include <variant>

#include "io/mtx.hpp"
#include "sennit/io.hpp"

namespace sennit::io {

/// A sparse matrix if the file stores coordinates, otherwise an array.
std::variant<Array, SparseMatrix> load_as_stored(const std::filesystem::path& path,
                                                 const LoadOptions& options = {},
                                                 Progress progress = nullptr);

/// The same, but coordinates stay as the file has them, integers included.
std::variant<Array, FileEntries> read_file(const std::filesystem::path& path,
                                           const LoadOptions& options, Progress progress = nullptr);
/// What `load` makes of such contents.
Array as_dense(const std::variant<Array, FileEntries>& contents, const std::filesystem::path& path,
               const LoadOptions& options);

/// Whether `save` would write this name in a format that can hold a sparse matrix.
bool names_sparse_format(const std::filesystem::path& path);
void save_entries(const std::filesystem::path& path, const Coo& entries, const Dims& shape);

/// What `load_as_stored` gave, as a matrix.
SparseMatrix as_matrix(const std::variant<Array, SparseMatrix>& contents,
                       const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace sennit::io
