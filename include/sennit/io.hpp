// Reading and writing .npy and Matrix Market files.
#pragma once

#include <filesystem>
#include <optional>

#include "sennit/array.hpp"
#include "sennit/sparse.hpp"

namespace sennit {

struct LoadOptions {
  /// The result's type. It also names the type of a .npy file that stores only a size, as NumPy
  /// saves bfloat16 and float8.
  std::optional<DType> dtype = std::nullopt;
};

/// Reads a .npy or Matrix Market file, plain or gzipped, into a dense array on the CPU.
SENNIT_API Array load(const std::filesystem::path& path, const LoadOptions& options = {});
/// Reads the same files into a sparse matrix on the CPU.
SENNIT_API SparseMatrix load_sparse(const std::filesystem::path& path,
                                    const LoadOptions& options = {});

/// Writes the format that the name ends in: .npy or .mtx, either with .gz after it. A failure
/// leaves an existing file whole.
SENNIT_API void save(const std::filesystem::path& path, const Array& array);
/// Writes a .mtx or .mtx.gz file.
SENNIT_API void save(const std::filesystem::path& path, const SparseMatrix& matrix);

}  // namespace sennit
