// Reading and writing a file of any format, for the command.
#pragma once

#include <variant>

#include "io/mtx.hpp"
#include "sennit/io.hpp"

namespace sennit::io {

/// Loads a sparse matrix if the file stores coordinates, and otherwise a dense array.
std::variant<Array, SparseMatrix> load_as_stored(const std::filesystem::path& path,
                                                 const LoadOptions& options = {},
                                                 Progress progress = nullptr);

/// Like `load_as_stored`, but coordinates stay as the file has them, and integer values stay
/// integers.
std::variant<Array, FileEntries> read_file(const std::filesystem::path& path,
                                           const LoadOptions& options, Progress progress = nullptr);
/// Converts what `read_file` gave to the array that `load` would give.
Array as_dense(const std::variant<Array, FileEntries>& contents, const std::filesystem::path& path,
               const LoadOptions& options);

/// Gives `take` the entries of the matrix that `load_sparse` would read.
void read_matrix_in_pieces(const std::filesystem::path& path, std::optional<DType> dtype,
                           PieceTaker take);

enum class Format : u8 { npy, npz, mtx };

struct Ending {
  Format format;
  bool gzipped;
};

/// How `save` writes a file of this name.
Ending ending_of(const std::filesystem::path& path, const SaveOptions& options = {});
/// Whether `save` would write this name in a format that can hold a sparse matrix.
bool names_sparse_format(const std::filesystem::path& path);
void save_entries(const std::filesystem::path& path, const Coo& entries, const Dims& shape);

/// Converts what `load_as_stored` gave to the matrix that `load_sparse` would give.
SparseMatrix as_matrix(const std::variant<Array, SparseMatrix>& contents,
                       const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace sennit::io
