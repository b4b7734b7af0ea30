// The constructors of sennit::sparse. Most list their entries with each row's columns ascending,
// and then need only a stable sort by row.
#include <numeric>

#include "core/fail.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/sparse_algebra.hpp"
#include "sennit/views.hpp"
#include "sparse/construct.hpp"
#include "sparse/validation.hpp"

namespace sennit::sparse {
namespace {

/// The coordinates and values of a result, which are filled in one range at a time.
class EntryList {
 public:
  /// `count` is a double because it may overflow any integer type.
  EntryList(std::string_view operation, const Dims& shape, double count, DType type,
            const Device& device)
      : shape_(shape) {
    check_matrix_shape(operation, shape);
    const DType row_type = index_type(shape[0]);
    const DType column_type = index_type(shape[1]);
    check_result_fits(operation, count, fmt::format("{:.0f}", count),
                      size_of(row_type) + size_of(column_type) + size_of(type), device);
    const Dims size{static_cast<i64>(count)};
    entries_ = {empty(size, type, device), empty(size, row_type, device),
                empty(size, column_type, device)};
  }

  /// Reserves the next entries, and returns views of them in this shape.
  Coo next(const Dims& shape) {
    const Slice stretch{listed_, listed_ + product(shape)};
    listed_ += product(shape);
    return {entries_.data[stretch].reshape(shape), entries_.row[stretch].reshape(shape),
            entries_.col[stretch].reshape(shape)};
  }

  CsrArrays compressed() const { return compress_rows(entries_, shape_); }

 private:
  Dims shape_;
  Coo entries_;
  i64 listed_ = 0;
};

Expr widened(const Array& indices) { return astype(indices, DType::int64); }

/// The number of elements on a diagonal, which is 0 if it lies outside the matrix.
i64 diagonal_length(const Dims& shape, i64 offset) {
  if (offset <= -shape[0] || offset >= shape[1]) return 0;
  return std::min(shape[0] + std::min<i64>(offset, 0), shape[1] - std::max<i64>(offset, 0));
}

/// Adds a diagonal's coordinates to the list, and returns a view for the caller to put its values
/// in.
Array list_diagonal(EntryList& list, const Dims& shape, i64 offset) {
  const Coo entries = list.next({diagonal_length(shape, offset)});
  if (entries.data.size() == 0) return entries.data;
  const Array steps = arange(0, entries.data.size(), 1, DType::int64, entries.data.device());
  evaluate({steps + std::max<i64>(-offset, 0), steps + std::max<i64>(offset, 0)},
           {entries.row, entries.col});
  return entries.data;
}

Dims shape_for_diagonals(const std::vector<Array>& diagonals, const std::vector<i64>& offsets,
                         const DiagsOptions& options) {
  if (diagonals.size() != offsets.size())
    fail("diags: there are {} diagonals, but {} offsets", diagonals.size(), offsets.size());
  for (const i64 offset : offsets) {
    if (offset < -max_dimension || offset > max_dimension)
      fail("diags: the offset {} is past the limit of 2^48", offset);
  }
  if (!options.shape && (diagonals.empty() || diagonals[0].ndim() == 0))
    fail("diags: the shape must be given, unless the first diagonal is a vector");
  const Dims shape =
      options.shape ? *options.shape : Dims::filled(2, diagonals[0].size() + std::abs(offsets[0]));
  check_matrix_shape("diags", shape);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] < -shape[0] || offsets[i] > shape[1])
      fail("diags: the offset {} is outside shape {}", offsets[i], to_string(shape));
    const i64 length = diagonal_length(shape, offsets[i]);
    if (diagonals[i].ndim() > 1 || (diagonals[i].size() != 1 && diagonals[i].size() < length)) {
      fail("diags: the diagonal at offset {} needs a vector of {} elements, but has shape {}",
           offsets[i], length, to_string(diagonals[i].shape()));
    }
  }
  return shape;
}

/// Where each row or column of blocks starts, and where the last ends.
std::vector<i64> block_starts(std::string_view operation,
                              const std::vector<std::vector<std::optional<SparseMatrix>>>& blocks,
                              int axis) {
  const std::string_view line = axis == 0 ? "row" : "column";
  std::vector<i64> starts{0};
  for (std::size_t i = 0; i < (axis == 0 ? blocks.size() : blocks[0].size()); ++i) {
    std::optional<i64> length;
    for (std::size_t j = 0; j < (axis == 0 ? blocks[0].size() : blocks.size()); ++j) {
      const std::optional<SparseMatrix>& each = axis == 0 ? blocks[i][j] : blocks[j][i];
      if (!each) continue;
      if (length && *length != each->shape(axis)) {
        fail("{}: one matrix has {} {}s, but another in the same {} of blocks has {}", operation,
             *length, line, line, each->shape(axis));
      }
      length = each->shape(axis);
    }
    if (!length) fail("{}: {} {} of the blocks has no matrix to give its size", operation, line, i);
    starts.push_back(std::min(starts.back() + *length, max_dimension + 1));
  }
  return starts;
}

SparseMatrix join_blocks(std::string_view operation,
                         const std::vector<std::vector<std::optional<SparseMatrix>>>& blocks) {
  if (blocks.empty() || blocks[0].empty()) fail("{}: there must be at least one matrix", operation);
  for (const auto& row : blocks) {
    if (row.size() != blocks[0].size())
      fail("{}: one row has {} blocks, but another has {}", operation, blocks[0].size(),
           row.size());
  }
  const std::vector<i64> tops = block_starts(operation, blocks, 0);
  const std::vector<i64> lefts = block_starts(operation, blocks, 1);

  struct Placed {
    CsrArrays arrays;
    i64 top;
    i64 left;
  };
  std::vector<Placed> placed;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (std::size_t j = 0; j < blocks[i].size(); ++j) {
      if (blocks[i][j])
        placed.push_back({canonical_form(*blocks[i][j]).arrays(), tops[i], lefts[j]});
    }
  }
  DType type = placed[0].arrays.data.dtype();
  const Device device = placed[0].arrays.device();
  double count = 0;
  for (const Placed& each : placed) {
    check_same_device(operation, device, each.arrays.device());
    type = result_type(type, each.arrays.data.dtype());
    count += static_cast<double>(each.arrays.entries());
  }
  EntryList list(operation, {tops.back(), lefts.back()}, count, type, device);
  for (const auto& [arrays, top, left] : placed) {
    const Coo entries = list.next({arrays.entries()});
    copy(arrays.data, entries.data);
    evaluate({widened(expand_rows(arrays)) + top, widened(arrays.indices) + left},
             {entries.row, entries.col});
  }
  return make_canonical(list.compressed());
}

/// How far above the main diagonal each entry is.
Expr diagonal_offsets(const Structure& a) { return widened(a.indices) - expand_rows(a); }

}  // namespace

SparseMatrix eye(i64 n_rows, std::optional<i64> n_cols, i64 k, DType type, const Device& device) {
  const Dims shape{n_rows, n_cols.value_or(n_rows)};
  check_matrix_shape("eye", shape);
  EntryList list("eye", shape, static_cast<double>(diagonal_length(shape, k)),
                 value_type("eye", type, type), device);
  copy(1, list_diagonal(list, shape, k));
  return make_canonical(list.compressed());
}

SparseMatrix diags(const std::vector<Array>& diagonals, const std::vector<i64>& offsets,
                   const DiagsOptions& options) {
  const Dims shape = shape_for_diagonals(diagonals, offsets, options);
  std::vector<std::size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  const auto offset_of = [&](std::size_t i) { return offsets[i]; };
  std::ranges::sort(order, {}, offset_of);
  if (const auto twice = std::ranges::adjacent_find(order, {}, offset_of); twice != order.end())
    fail("diags: the offset {} is given twice", offsets[*twice]);

  DType given = DType::bool_;
  double count = 0;
  for (const std::size_t i : order) {
    given = result_type(given, diagonals[i].dtype());
    count += static_cast<double>(diagonal_length(shape, offsets[i]));
  }
  const Device device = options.device      ? *options.device
                        : diagonals.empty() ? default_device()
                                            : diagonals[0].device();
  EntryList list("diags", shape, count, value_type("diags", given, options.dtype), device);
  for (const std::size_t i : order) {
    const Array values = list_diagonal(list, shape, offsets[i]);
    const Array& diagonal = diagonals[i];
    copy(diagonal.size() == 1 ? diagonal : diagonal[Slice{0, values.size()}], values);
  }
  const CsrArrays arrays = list.compressed();
  return make_canonical(keep_entries(arrays, arrays.data));
}

SparseMatrix kron(const SparseMatrix& a, const SparseMatrix& b) {
  check_same_device("kron", a.device(), b.device());
  Dims shape;
  for (const int axis : {0, 1}) {
    if (a.shape(axis) > max_dimension / std::max<i64>(b.shape(axis), 1)) {
      fail("kron: shapes {} and {} give a length past the limit of 2^48", to_string(a.shape()),
           to_string(b.shape()));
    }
    shape.push_back(a.shape(axis) * b.shape(axis));
  }
  const CsrArrays outer = canonical_form(a).arrays();
  const CsrArrays inner = canonical_form(b).arrays();
  EntryList list("kron", shape, static_cast<double>(outer.entries()) * inner.entries(),
                 result_type(a.dtype(), b.dtype()), a.device());
  const Coo entries = list.next({outer.entries(), inner.entries()});
  evaluate({expand_dims(outer.data, 1) * inner.data,
            widened(expand_dims(expand_rows(outer), 1)) * inner.rows() + expand_rows(inner),
            widened(expand_dims(outer.indices, 1)) * inner.columns + inner.indices},
           {entries.data, entries.row, entries.col});
  return make_canonical(list.compressed());
}

SparseMatrix block(const std::vector<std::vector<std::optional<SparseMatrix>>>& blocks) {
  return join_blocks("block", blocks);
}

SparseMatrix vstack(const std::vector<SparseMatrix>& blocks) {
  std::vector<std::vector<std::optional<SparseMatrix>>> rows;
  rows.reserve(blocks.size());
  for (const SparseMatrix& each : blocks) rows.push_back({each});
  return join_blocks("vstack", rows);
}

SparseMatrix hstack(const std::vector<SparseMatrix>& blocks) {
  return join_blocks("hstack", {{blocks.begin(), blocks.end()}});
}

SparseMatrix tril(const SparseMatrix& a, i64 k) {
  const CsrArrays arrays = canonical_form(a).arrays();
  return make_canonical(keep_entries(arrays, diagonal_offsets(arrays) <= k));
}

SparseMatrix triu(const SparseMatrix& a, i64 k) {
  const CsrArrays arrays = canonical_form(a).arrays();
  return make_canonical(keep_entries(arrays, diagonal_offsets(arrays) >= k));
}

}  // namespace sennit::sparse
