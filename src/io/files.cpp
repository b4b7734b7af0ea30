// load and save. The format is chosen by a file's contents when reading, and by its name when
// writing.
#include "io/files.hpp"

#include "core/conversion.hpp"
#include "core/storage.hpp"
#include "io/mtx.hpp"
#include "io/npy.hpp"
#include "io/scipy_npz.hpp"
#include "primitives/scatter.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sparse/construct.hpp"
#include "sparse/validation.hpp"

namespace sennit {
namespace {

namespace fs = std::filesystem;
using io::Ending;
using io::ending_of;
using io::FileEntries;
using io::Format;

Array converted(const Array& array, const LoadOptions& options) {
  if (!options.dtype || *options.dtype == array.dtype()) return array;
  check_convertible("load", array.dtype(), *options.dtype);
  return copy(array, {.dtype = options.dtype});
}

/// Makes a matrix whose `update_values` takes values in the order of `to_csr`, not in the file's.
SparseMatrix to_matrix(const FileEntries& file, const LoadOptions& options) {
  const auto& [data, row, col] = file.entries;
  const DType type = sparse::value_type("load", data.dtype(), options.dtype);
  const sparse::CsrArrays rows =
      sparse::compress_rows({sparse::as_plain(data, type), row, col}, file.shape);
  return sparse::make_matrix({std::make_shared<sparse::Pattern>(rows), rows.data});
}

/// Adds the entries straight into a dense array, since a sparse matrix would round large integers.
Array to_dense(const fs::path& path, const FileEntries& file) {
  const auto& [data, row, col] = file.entries;
  if (file.shape[0] > Device().memory() / size_of(data.dtype()) / std::max<i64>(file.shape[1], 1)) {
    fail("{}: a dense {} x {} array is past the limit of this computer's memory; use load_sparse",
         path.string(), file.shape[0], file.shape[1]);
  }
  const Array flat = zeros({product(file.shape)}, data.dtype(), Device());
  primitives::scatter(flat, astype(row, DType::int64) * file.shape[1] + col, data,
                      {.reduce = Reduce::add});
  return file.is_vector ? flat : flat.reshape(file.shape);
}

/// A zip archive starts with "PK".
bool starts_archive(io::FileInput& input) { return input.peek() == 'P'; }

std::variant<Array, FileEntries> read_archive(const fs::path& path, const LoadOptions& options) {
  const io::NpzReader archive(path);
  if (options.name) return archive.read(*options.name, {.untyped = options.dtype});
  if (holds_sparse_matrix(archive)) return read_scipy_matrix(archive, options.dtype);
  const std::vector<std::string> names = archive.names();
  if (names.empty()) fail("{}: the zip archive holds no .npy file", path.string());
  if (names.size() > 1) {
    fail("{}: the archive holds the arrays {}; give the name of one", path.string(),
         archive.list_names());
  }
  return archive.read(names[0], {.untyped = options.dtype});
}

}  // namespace

io::Ending io::ending_of(const fs::path& path, const SaveOptions& options) {
  std::string name = path.filename().string();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name.ends_with(".npz")) return {Format::npz, false};
  const bool gzipped = name.ends_with(".gz");
  if (gzipped) name.resize(name.size() - 3);
  if (!name.ends_with(".npy") && !name.ends_with(".mtx")) {
    fail("save: the name {} must end in .npy or .mtx, with or without .gz, or in .npz",
         path.string());
  }
  if (options.compressed && !gzipped)
    fail("save: to compress {}, end its name in .gz or .npz", path.string());
  return {name.ends_with(".npy") ? Format::npy : Format::mtx, gzipped};
}

std::variant<Array, FileEntries> io::read_file(const fs::path& path, const LoadOptions& options,
                                               Progress progress) {
  FileInput input(path, std::move(progress));
  if (starts_archive(input)) return read_archive(path, options);
  if (options.name) input.refuse("only a .npz archive has arrays with names");
  if (starts_npy(input)) return read_npy(input, {.untyped = options.dtype});
  return read_mtx(input);
}

void io::read_matrix_in_pieces(const fs::path& path, std::optional<DType> dtype, PieceTaker take) {
  const LoadOptions options{dtype};
  FileInput input(path);
  std::optional<Array> dense;
  if (starts_archive(input)) {
    const NpzReader archive(path);
    if (holds_sparse_matrix(archive)) return read_scipy_matrix_in_pieces(archive, dtype, take);
    dense = std::get<Array>(read_archive(path, options));
  } else {
    dense =
        starts_npy(input) ? read_npy(input, {.untyped = dtype}) : read_mtx_in_pieces(input, take);
  }
  if (!dense) return;
  const SparseMatrix matrix = as_matrix(converted(*dense, options), path, options);
  take({matrix.to_coo(), matrix.shape()}, 0);
}

std::variant<Array, SparseMatrix> io::load_as_stored(const fs::path& path,
                                                     const LoadOptions& options,
                                                     Progress progress) {
  const auto contents = read_file(path, options, std::move(progress));
  if (const auto* array = std::get_if<Array>(&contents)) return converted(*array, options);
  return to_matrix(std::get<FileEntries>(contents), options);
}

bool io::names_sparse_format(const fs::path& path) { return ending_of(path).format != Format::npy; }

Array load(const fs::path& path, const LoadOptions& options) {
  return io::as_dense(io::read_file(path, options), path, options);
}

Array io::as_dense(const std::variant<Array, FileEntries>& contents, const fs::path& path,
                   const LoadOptions& options) {
  const auto* array = std::get_if<Array>(&contents);
  return converted(array != nullptr ? *array : to_dense(path, std::get<FileEntries>(contents)),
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

void save(const fs::path& path, const Array& array) { save(path, array, {}); }
void save(const fs::path& path, const SparseMatrix& matrix) { save(path, matrix, {}); }

void save(const fs::path& path, const Array& array, const SaveOptions& options) {
  const Ending ending = ending_of(path, options);
  if (ending.format == Format::npz) return savez(path, {{"arr_0", array}}, options);
  io::Output output(path, ending.gzipped);
  if (ending.format == Format::mtx) {
    io::write_mtx(output, array);
  } else {
    const io::NpyFile file(array);
    for (const std::string_view part : file.parts()) output.write(part);
  }
  output.commit();
}

void save(const fs::path& path, const SparseMatrix& matrix, const SaveOptions& options) {
  if (ending_of(path, options).format != Format::npz)
    return io::save_entries(path, matrix.to_coo(), matrix.shape());
  io::write_scipy_matrix(path, matrix.to_csr(), matrix.shape(), options.compressed);
}

void savez(const fs::path& path, const std::map<std::string, Array>& arrays,
           const SaveOptions& options) {
  if (ending_of(path).format != Format::npz)
    fail("savez: the name {} must end in .npz", path.string());
  if (arrays.empty()) fail("savez: there must be at least one array");
  std::map<std::string, io::NpyFile> members;
  for (const auto& [name, array] : arrays) {
    if (name.find('\0') != std::string::npos) fail("savez: an array's name holds a null character");
    members.emplace(name, array);
  }
  io::write_npz(path, members, options.compressed);
}

void io::save_entries(const fs::path& path, const Coo& entries, const Dims& shape) {
  const Ending ending = ending_of(path);
  if (ending.format == Format::npy)
    fail("save: .npy cannot hold a sparse matrix; use .npz or .mtx, or save its dense form");
  if (ending.format == Format::npz) {
    const sparse::CsrArrays rows =
        sparse::compress_rows(sparse::validated(entries, shape, entries.data.device()), shape);
    return write_scipy_matrix(path, {rows.data, rows.indices, rows.indptr}, shape, false);
  }
  io::Output output(path, ending.gzipped);
  write_mtx(output, entries, shape);
  output.commit();
}

}  // namespace sennit
