#include "sparse/validation.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit::sparse {
namespace {

/// Checks a vector of integers, and gives it as plain int32 if that holds its type, or else as
/// int64.
Array plain_indices(std::string_view name, const Array& array, const Device& device) {
  if (array.ndim() != 1)
    fail("csr: {} must be a vector, not of shape {}", name, to_string(array.shape()));
  if (array.size() == 0) return empty({0}, DType::int32, device);
  if (!is_integer(array.dtype())) {
    fail<TypeError>("csr: {} must hold integers, not {}", name, to_string(array.dtype()));
  }
  const bool narrow = result_type(array.dtype(), DType::int32) == DType::int32;
  return as_plain(array, narrow ? DType::int32 : DType::int64, device);
}

/// Indices on the host are checked there, which is quicker than sending them and needs no kernel.
Device where_to_check(const Array& first, const Array& second, const Device& destination) {
  return on_cpu(first) && on_cpu(second) ? Device() : destination;
}

void check_lengths(const Array& data, std::string_view name, const Array& indices) {
  if (data.ndim() != 1)
    fail("csr: data must be a vector, not of shape {}", to_string(data.shape()));
  if (indices.size() != data.size()) {
    fail("csr: data has {} entries, but {} has {}", data.size(), name, indices.size());
  }
}

/// Whether any index is outside [0, limit). Read as unsigned, a negative index is too large.
Expr has_outside(const Array& indices, i64 limit) {
  if (indices.size() == 0) return false;
  const bool narrow = indices.dtype() == DType::int32;
  return max(indices.view(narrow ? DType::uint32 : DType::uint64)) >=
         (narrow ? std::min(limit, i64{1} << 31) : limit);
}

/// Refuses an index outside [0, limit), and says where it is.
void check_indices(std::string_view name, const Array& indices, i64 limit) {
  if (indices.size() == 0 || !has_outside(indices, limit).item<bool>()) return;
  const auto entry = argmax((indices < 0) | (indices >= limit)).item<i64>();
  fail("csr: entry {} has {} {}, but there are {} {}s", entry, name, indices[entry].item<i64>(),
       limit, name);
}

Expr decreases(const Array& indptr) { return indptr[Slice{1}] < indptr[Slice{0, -1}]; }

void check_indptr(const Array& indptr, i64 entries) {
  const auto at = [&](i64 row) { return indptr[row].item<i64>(); };
  if (at(0) != 0) fail("csr: indptr must start at 0, not {}", at(0));
  if (any(decreases(indptr)).item<bool>()) {
    const auto row = argmax(decreases(indptr)).item<i64>();
    fail("csr: indptr falls from {} to {} at row {}", at(row), at(row + 1), row);
  }
  if (at(-1) != entries) fail("csr: indptr ends at {}, but there are {} entries", at(-1), entries);
}

}  // namespace

void check_matrix_shape(std::string_view operation, const Dims& shape) {
  if (shape.size() != 2 || std::ranges::min(shape) < 0 || std::ranges::max(shape) > max_dimension) {
    fail("{}: the shape must be two lengths from 0 to 2^48, not {}", operation, to_string(shape));
  }
}

void check_same_device(std::string_view operation, const Device& first, const Device& second) {
  if (first == second) return;
  fail("{}: one operand is on {}, but another is on {}", operation, to_string(first),
       to_string(second));
}

Csr validated(const Csr& arrays, const Dims& shape, const Device& device) {
  const Device checker = where_to_check(arrays.indptr, arrays.indices, device);
  const Array indptr = plain_indices("indptr", arrays.indptr, checker);
  const Array indices = plain_indices("indices", arrays.indices, checker);
  check_lengths(arrays.data, "indices", indices);
  if (indptr.size() != shape[0] + 1) {
    fail("csr: {} rows need an indptr of length {}, not {}", shape[0], shape[0] + 1, indptr.size());
  }
  // A valid matrix costs one wait for the device. Only a faulty one is examined again, for the
  // message.
  const Expr is_faulty = (indptr[0] != 0) | (indptr[-1] != indices.size()) |
                         any(decreases(indptr)) | has_outside(indices, shape[1]);
  if (is_faulty.item<bool>()) {
    check_indptr(indptr, indices.size());
    check_indices("column", indices, shape[1]);
  }
  return {arrays.data, indices, indptr};
}

Coo validated(const Coo& arrays, const Dims& shape, const Device& device) {
  const Device checker = where_to_check(arrays.row, arrays.col, device);
  const Array row = plain_indices("row", arrays.row, checker);
  const Array col = plain_indices("col", arrays.col, checker);
  check_lengths(arrays.data, "row", row);
  check_lengths(arrays.data, "col", col);
  check_indices("row", row, shape[0]);
  check_indices("column", col, shape[1]);
  return {arrays.data, as_plain(row, index_type(shape[0]), device),
          as_plain(col, index_type(shape[1]), device)};
}

}  // namespace sennit::sparse
