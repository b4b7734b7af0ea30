// Reading and writing .npy, .npz and Matrix Market files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "sennit/array.hpp"
#include "sennit/sparse.hpp"

namespace sennit {

struct LoadOptions {
  /// The result's type. It also names the type of a .npy file that stores only a size, as NumPy
  /// saves bfloat16 and float8.
  std::optional<DType> dtype = std::nullopt;
  /// Which array of a .npz archive to read. One that holds a single array or matrix needs none.
  std::optional<std::string> name = std::nullopt;
};

struct SaveOptions {
  /// Deflates the arrays of a .npz archive. The other formats are compressed by ending in .gz.
  bool compressed = false;
};

/// Reads a .npz archive, or a .npy or Matrix Market file that may be gzipped, into a dense array on
/// the CPU.
SENNIT_API Array load(const std::filesystem::path& path, const LoadOptions& options = {});
/// Reads the same files into a sparse matrix on the CPU.
SENNIT_API SparseMatrix load_sparse(const std::filesystem::path& path,
                                    const LoadOptions& options = {});

/// Writes the format that the name ends in: .npz, or .npy or .mtx with or without .gz after it. A
/// failure leaves an existing file whole.
SENNIT_API void save(const std::filesystem::path& path, const Array& array);
SENNIT_API void save(const std::filesystem::path& path, const Array& array,
                     const SaveOptions& options);
/// The same, but for .npy. An archive is as SciPy's `save_npz` writes a `csr_array`.
SENNIT_API void save(const std::filesystem::path& path, const SparseMatrix& matrix);
SENNIT_API void save(const std::filesystem::path& path, const SparseMatrix& matrix,
                     const SaveOptions& options);
/// Writes several arrays into a .npz archive, under their names.
SENNIT_API void savez(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const SaveOptions& options = {});

}  // namespace sennit
