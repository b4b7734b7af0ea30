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
  /// Which array of a .npz archive to read. It may be left out if the archive holds a single array
  /// or matrix.
  std::optional<std::string> name = std::nullopt;
};

struct SaveOptions {
  /// Whether to deflate the arrays of a .npz archive. To compress the other formats, end the file's
  /// name in .gz.
  bool compressed = false;
};

/// Reads a .npz archive, or a .npy or Matrix Market file that may be gzipped, into a dense array on
/// the CPU.
SENNIT_API Array load(const std::filesystem::path& path, const LoadOptions& options = {});
/// Reads any file that `load` reads into a sparse matrix on the CPU.
SENNIT_API SparseMatrix load_sparse(const std::filesystem::path& path,
                                    const LoadOptions& options = {});

/// Writes the format that the name ends in: .npz, or .npy or .mtx with or without .gz after it. A
/// failure leaves an existing file whole.
SENNIT_API void save(const std::filesystem::path& path, const Array& array);
SENNIT_API void save(const std::filesystem::path& path, const Array& array,
                     const SaveOptions& options);
/// Writes a sparse matrix in any of those formats except .npy. An archive has the layout that
/// SciPy's `save_npz` gives a `csr_array`.
SENNIT_API void save(const std::filesystem::path& path, const SparseMatrix& matrix);
SENNIT_API void save(const std::filesystem::path& path, const SparseMatrix& matrix,
                     const SaveOptions& options);
/// Writes several arrays into a .npz archive, under their names.
SENNIT_API void savez(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const SaveOptions& options = {});

}  // namespace sennit
