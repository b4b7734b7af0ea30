// load and save. Reading goes by a file's contents, and writing by its name.
#include "io/files.hpp"

#include "core/conversion.hpp"
#include "core/storage.hpp"
#include "io/mtx.hpp"
#include "io/npy.hpp"
#include "sennit/creation.hpp"
#include "sparse/construct.hpp"

namespace sennit {
namespace {

namespace fs = std::filesystem;
using io::MtxEntries;

Array converted(const Array& array, const LoadOptions& options) {
  if (!options.dtype || *options.dtype == array.dtype()) return array;
  check_convertible("load", array.dtype(), *options.dtype);
  return copy(array, {.dtype = options.dtype});
}

SparseMatrix to_matrix(const MtxEntries& file, const LoadOptions& options) {
  return sparse::from_coordinates(file.entries, file.shape, {.dtype = options.dtype}, false);
}

/// Integers are added as they are, since a sparse matrix would round the large ones.
Array add_integers(const MtxEntries& file) {
  Array dense = zeros(file.shape, file.entries.data.dtype(), Device());
  u64* out = dense.view(DType::uint64).data<u64>();
  const u64* values = file.entries.data.view(DType::uint64).data<u64>();
  const i32* row = file.entries.row.data<i32>();
  const i32* col = file.entries.col.data<i32>();
  for (i64 i = 0, count = file.entries.data.size(); i < count; ++i) {
    out[row[i] * file.shape[1] + col[i]] += values[i];
  }
  return dense;
}

Array to_dense(const fs::path& path, const MtxEntries& file) {
  const DType type = file.entries.data.dtype();
  if (product(file.shape) > Device().memory() / size_of(type)) {
    fail("{}: a dense {} x {} array is past the limit of this computer's memory; use load_sparse",
         path.string(), file.shape[0], file.shape[1]);
  }
  const Array dense = is_integer(type) ? add_integers(file) : to_matrix(file, {}).to_dense();
  return file.is_vector ? dense.reshape({-1}) : dense;
}

struct Format {
  bool is_npy;
  bool gzipped;
};

Format format_of(const fs::path& path) {
  std::string name = path.filename().string();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const bool gzipped = name.ends_with(".gz");
  if (gzipped) name.resize(name.size() - 3);
  if (!name.ends_with(".npy") && !name.ends_with(".mtx")) {
    fail("save: the name {} must end in .npy or .mtx, with or without .gz", path.string());
  }
  return {name.ends_with(".npy"), gzipped};
}

}  // namespace

std::variant<Array, MtxEntries> io::read_file(const fs::path& path, const LoadOptions& options,
                                              Progress progress) {
  Input input(path, std::move(progress));
  if (input.peek() == static_cast<u8>(npy_magic[0])) return read_npy(input, options.dtype);
  return read_mtx(input);
}

std::variant<Array, SparseMatrix> io::load_as_stored(const fs::path& path,
                                                     const LoadOptions& options,
                                                     Progress progress) {
  const auto contents = read_file(path, options, std::move(progress));
  if (const auto* array = std::get_if<Array>(&contents)) return converted(*array, options);
  return to_matrix(std::get<MtxEntries>(contents), options);
}

bool io::names_matrix_market(const fs::path& path) { return !format_of(path).is_npy; }

Array load(const fs::path& path, const LoadOptions& options) {
  return io::as_dense(io::read_file(path, options), path, options);
}

Array io::as_dense(const std::variant<Array, MtxEntries>& contents, const fs::path& path,
                   const LoadOptions& options) {
  const auto* array = std::get_if<Array>(&contents);
  return converted(array != nullptr ? *array : to_dense(path, std::get<MtxEntries>(contents)),
                   options);
}

SparseMatrix load_sparse(const fs::path& path, const LoadOptions& options) {
  return io::as_matrix(io::load_as_stored(path, options), path, options);
}

SparseMatrix io::as_matrix(const std::variant<Array, SparseMatrix>& contents, const fs::path& path,
                           const LoadOptions& options) {
  if (const auto* matrix = std::get_if<SparseMatrix>(&contents)) return *matrix;
  const auto& dense = std::get<Array>(contents);
  if (dense.ndim() != 1 && dense.ndim() != 2) {
    fail("{}: shape {} is not a matrix", path.string(), to_string(dense.shape()));
  }
  return csr(dense.ndim() == 1 ? dense[{ellipsis, newaxis}] : dense, {.dtype = options.dtype});
}

void save(const fs::path& path, const Array& array) {
  const Format format = format_of(path);
  io::Output output(path, format.gzipped);
  format.is_npy ? io::write_npy(output, array) : io::write_mtx(output, array);
  output.commit();
}

void save(const fs::path& path, const SparseMatrix& matrix) {
  io::save_entries(path, matrix.to_coo(), matrix.shape());
}

void io::save_entries(const fs::path& path, const Coo& entries, const Dims& shape) {
  const Format format = format_of(path);
  if (format.is_npy)
    fail("save: .npy cannot hold a sparse matrix; use .mtx, or save its dense form");
  io::Output output(path, format.gzipped);
  write_mtx(output, entries, shape);
  output.commit();
}

}  // namespace sennit
