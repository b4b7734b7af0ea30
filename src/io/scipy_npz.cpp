#include "io/scipy_npz.hpp"

#include "io/text.hpp"
#include "primitives/compaction.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"
#include "sparse/validation.hpp"

namespace sennit::io {
namespace {

/// Its errors lack the file's name, unless they come from reading a member.
class MatrixReader {
 public:
  MatrixReader(const NpzReader& archive, std::optional<DType> untyped)
      : archive_(archive), data_(archive.read("data", {.untyped = untyped})) {}

  FileEntries read() {
    const Array shape = integers("shape", 1);
    if (shape.size() != 2) fail("the sparse array has {} axes, but a matrix has 2", shape.size());
    shape_ = {shape[0].item<i64>(), shape[1].item<i64>()};
    sparse::check_matrix_shape("shape", shape_);
    return {sparse::validated(entries(), shape_, Device()), shape_};
  }

 private:
  Coo entries() const {
    const std::string format = format_name();
    if (format == "csr") return compressed(data_, shape_);
    if (format == "csc") {
      const Coo transposed = compressed(data_, reversed(shape_));
      return {transposed.data, transposed.col, transposed.row};
    }
    if (format == "coo") return coordinates();
    if (format == "bsr") return blocks();
    if (format == "dia") return diagonals();
    fail("the format {} is not one of csr, csc, coo, bsr and dia", io::quoted(format));
  }

  std::string format_name() const {
    const Array codes = archive_.read("format", {.allows_text = true});
    if (codes.size() != 3 || !is_integer(codes.dtype()))
      fail("the format is not a name of 3 letters");
    const std::vector<u8> letters = codes.to_vector<u8>();
    return {letters.begin(), letters.end()};
  }

  Array integers(const std::string& name, int rank) const {
    Array array = archive_.read(name);
    if (array.ndim() != rank || !is_integer(array.dtype())) {
      fail("{} must be integers on {} axes, not {} of shape {}", name, rank,
           to_string(array.dtype()), to_string(array.shape()));
    }
    return array;
  }

  void check_data_rank(int rank) const {
    if (data_.ndim() != rank)
      fail("data must have {} axes in this format, not shape {}", rank, to_string(data_.shape()));
  }

  /// As in SciPy, the arrays may have room after the last entry.
  Coo compressed(const Array& data, const Dims& shape) const {
    if (data.ndim() != 1) check_data_rank(1);
    const Array indptr = integers("indptr", 1);
    const Array indices = integers("indices", 1);
    const bool has_end = indptr.size() > 0 && indices.size() == data.size();
    const Slice used = has_end ? Slice{0, std::max<i64>(indptr[-1].item<i64>(), 0)} : Slice{};
    const Csr checked = sparse::validated(Csr{data[used], indices[used], indptr}, shape, Device());
    return {checked.data, sparse::expand_rows(checked.indptr, checked.data.size()),
            checked.indices};
  }

  Coo coordinates() const {
    if (!archive_.has("coords")) return {data_, integers("row", 1), integers("col", 1)};
    const Array both = integers("coords", 2);
    if (both.shape(0) != 2) fail("coords must have 2 rows, not {}", both.shape(0));
    return {data_, both[0], both[1]};
  }

  Coo blocks() const {
    check_data_rank(3);
    const i64 height = data_.shape(1);
    const i64 width = data_.shape(2);
    if (height == 0 || width == 0 || shape_[0] % height != 0 || shape_[1] % width != 0)
      fail("blocks of {} x {} do not tile shape {}", height, width, to_string(shape_));
    Coo places = compressed(data_[{ellipsis, 0, 0}], {shape_[0] / height, shape_[1] / width});
    const Array values = data_[Slice{0, places.data.size()}];
    if (values.size() == 0) return places;
    const auto spread = [&](const Array& corners, i64 step, const Dims& within) {
      const Expr positions = astype(corners.reshape({-1, 1, 1}), DType::int64) * step +
                             arange(0, step, 1, DType::int64, Device()).reshape(within);
      return copy(positions, empty(values.shape(), DType::int64, Device())).reshape({-1});
    };
    return {values.reshape({-1}), spread(places.row, height, {-1, 1}),
            spread(places.col, width, {-1})};
  }

  /// Element j of a diagonal lies in column j. As in SciPy, zeros are left out.
  Coo diagonals() const {
    check_data_rank(2);
    const Array offsets = integers("offsets", 1);
    if (offsets.size() != data_.shape(0))
      fail("there are {} diagonals, but {} offsets", data_.shape(0), offsets.size());
    if (data_.size() == 0) return {data_.reshape({0}), Array(), Array()};
    const Array values = data_.slice(1, {0, shape_[1]});
    const Array columns = arange(0, values.shape(1), 1, DType::int64, Device());
    const Array rows = columns - astype(expand_dims(offsets, 1), DType::int64);
    const auto kept =
        primitives::Compaction::of_nonzero((rows >= 0) & (rows < shape_[0]) & (values != 0));
    return {kept.select(values), kept.select(rows), kept.coordinates(1, values.shape(1))};
  }

  const NpzReader& archive_;
  Array data_;
  Dims shape_;
};

}  // namespace

bool holds_sparse_matrix(const NpzReader& archive) {
  return archive.has("format") && archive.has("shape") && archive.has("data");
}

FileEntries read_scipy_matrix(const NpzReader& archive, std::optional<DType> untyped) {
  try {
    return MatrixReader(archive, untyped).read();
  } catch (const ValueError& error) {
    if (std::string_view(error.what()).starts_with(archive.path())) throw;
    fail("{}: {}", archive.path(), error.what());
  }
}

void write_scipy_matrix(const std::filesystem::path& path, const Csr& arrays, const Dims& shape,
                        bool compressed) {
  const std::map<std::string, NpyFile> members{
      {"data", NpyFile(arrays.data)},
      {"indices", NpyFile(arrays.indices)},
      {"indptr", NpyFile(arrays.indptr)},
      {"shape", NpyFile(asarray({shape[0], shape[1]}))},
      {"format", NpyFile(asarray<u8>({'c', 's', 'r'}), true)},
      {"_is_array", NpyFile(ones({}, DType::bool_, Device()))}};
  write_npz(path, members, compressed);
}

}  // namespace sennit::io
