#include "io/scipy_npz.hpp"

#include "io/text.hpp"
#include "primitives/compaction.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"
#include "sparse/validation.hpp"

namespace sennit::io {
namespace {

Array read_integers(const NpzReader& archive, const std::string& name, int rank) {
  Array array = archive.read(name);
  if (array.ndim() != rank || !is_integer(array.dtype())) {
    fail("{} must be integers on {} axes, not {} of shape {}", name, rank, to_string(array.dtype()),
         to_string(array.shape()));
  }
  return array;
}

Dims read_shape(const NpzReader& archive) {
  const Array lengths = read_integers(archive, "shape", 1);
  if (lengths.size() != 2) fail("the sparse array has {} axes, but a matrix has 2", lengths.size());
  const Dims shape{lengths[0].item<i64>(), lengths[1].item<i64>()};
  sparse::check_matrix_shape("shape", shape);
  return shape;
}

std::string read_format(const NpzReader& archive) {
  const Array codes = archive.read("format", {.allows_text = true});
  if (codes.size() != 3 || !is_integer(codes.dtype()))
    fail("the format is not a name of 3 letters");
  const std::vector<u8> letters = codes.to_vector<u8>();
  return {letters.begin(), letters.end()};
}

/// Puts the archive's name in front of an error that lacks it.
template <class Work>
auto naming_archive(const NpzReader& archive, const Work& work) {
  try {
    return work();
  } catch (const ValueError& error) {
    if (std::string_view(error.what()).starts_with(archive.path())) throw;
    fail("{}: {}", archive.path(), error.what());
  }
}

class MatrixReader {
 public:
  MatrixReader(const NpzReader& archive, std::optional<DType> untyped)
      : archive_(archive),
        data_(archive.read("data", {.untyped = untyped})),
        shape_(read_shape(archive)) {}

  FileEntries read() const { return {sparse::validated(entries(), shape_, Device()), shape_}; }

 private:
  Coo entries() const {
    const std::string format = read_format(archive_);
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

  Array integers(const std::string& name, int rank) const {
    return read_integers(archive_, name, rank);
  }

  void check_data_rank(int rank) const {
    if (data_.ndim() != rank)
      fail("data must have {} axes in this format, not shape {}", rank, to_string(data_.shape()));
  }

  /// Reads the csr or csc arrays. As in SciPy, they may have unused elements after the last entry.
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

/// Reads the formats that keep their entries in vectors, a piece at a time.
class PieceReader {
 public:
  PieceReader(const NpzReader& archive, std::optional<DType> untyped, const std::string& format)
      : shape_(read_shape(archive)),
        is_compressed_(format != "coo"),
        is_by_columns_(format == "csc"),
        data_(archive, "data", {.untyped = untyped}),
        major_(archive, is_compressed_ ? "indptr" : "row"),
        minor_(archive, is_compressed_ ? "indices" : "col") {}

  /// Whether the members have the expected shapes and types. If not, MatrixReader reads the archive
  /// instead, and says what is wrong.
  bool members_fit() const {
    const Dims& entries = data_.reader.header().shape;
    const auto fits = [](const Member& member, const Dims& shape) {
      return member.reader.header().shape == shape && is_integer(member.reader.header().type);
    };
    return entries.size() == 1 && fits(minor_, entries) &&
           fits(major_, is_compressed_ ? Dims{shape_[is_by_columns_ ? 1 : 0] + 1} : entries);
  }

  void read(PieceTaker take) {
    const Array none = empty({0}, DType::int64, Device());
    hand_out(none, take);
    if (!is_compressed_) {
      while (done_ < stored_length()) hand_out(major_.reader.next_rows(piece_length), take);
      return;
    }
    if (major_.reader.next_rows(1).item<i64>() != 0) fail("indptr must start at 0");
    for (i64 first = 0; first < shape_[is_by_columns_ ? 1 : 0]; first += piece_length) {
      const std::vector<i64> ends = major_.reader.next_rows(piece_length).to_vector<i64>();
      if (ends.front() < done_ || !std::ranges::is_sorted(ends)) fail("indptr falls");
      if (ends.back() > stored_length())
        fail("indptr reaches {}, but there are {} entries", ends.back(), stored_length());
      while (done_ < ends.back()) {
        const Array entries =
            arange(done_, std::min(done_ + piece_length, ends.back()), 1, DType::int64, Device());
        hand_out(primitives::search_sorted(asarray(ends), entries, true) + first, take);
      }
    }
    // Any unused elements after the last entry are read too, since the checksums cover them.
    for (Member* member : {&data_, &minor_}) {
      while (member->reader.next_rows(piece_length).size() > 0) continue;
    }
  }

 private:
  static constexpr i64 piece_length = 64 * KiB;

  struct Member {
    Member(const NpzReader& archive, const std::string& name, const NpyTypes& types = {})
        : input(archive.open(name)), reader(*input, types) {}

    std::unique_ptr<Input> input;
    NpyReader reader;
  };

  i64 stored_length() const { return data_.reader.header().shape[0]; }

  /// `major` has the next entries' rows, or their columns if the file goes by columns.
  void hand_out(const Array& major, PieceTaker take) {
    Coo piece{data_.reader.next_rows(major.size()), major, minor_.reader.next_rows(major.size())};
    if (is_by_columns_) std::swap(piece.row, piece.col);
    try {
      piece = sparse::validated(piece, shape_, Device());
    } catch (const ValueError& error) {
      fail("counting from entry {}: {}", done_, error.what());
    }
    take({piece, shape_},
         static_cast<double>(done_) / static_cast<double>(std::max<i64>(stored_length(), 1)));
    done_ += major.size();
  }

  Dims shape_;
  bool is_compressed_;
  bool is_by_columns_;
  Member data_;
  Member major_;
  Member minor_;
  i64 done_ = 0;
};

}  // namespace

bool holds_sparse_matrix(const NpzReader& archive) {
  return archive.has("format") && archive.has("shape") && archive.has("data");
}

FileEntries read_scipy_matrix(const NpzReader& archive, std::optional<DType> untyped) {
  return naming_archive(archive, [&] { return MatrixReader(archive, untyped).read(); });
}

void read_scipy_matrix_in_pieces(const NpzReader& archive, std::optional<DType> untyped,
                                 PieceTaker take) {
  naming_archive(archive, [&] {
    const std::string format = read_format(archive);
    if (format == "csr" || format == "csc" || (format == "coo" && !archive.has("coords"))) {
      PieceReader pieces(archive, untyped, format);
      if (pieces.members_fit()) return pieces.read(take);
    }
    take(MatrixReader(archive, untyped).read(), 0);
  });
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
