// csr: making a matrix from compressed rows, coordinates or a dense array.
#include "sparse/construct.hpp"

#include <algorithm>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "sennit/creation.hpp"
#include "sparse/csr_state.hpp"
#include "sparse/indices.hpp"

namespace sennit {
namespace {

using namespace sparse;

constexpr i64 max_dimension = i64{1} << 48;

void check_matrix_shape(const Dims& shape) {
  if (shape.size() != 2 || std::ranges::min(shape) < 0 || std::ranges::max(shape) > max_dimension) {
    fail("csr: the shape must be two lengths from 0 to 2^48, not {}", to_string(shape));
  }
}

void check_lengths(const Array& data, std::string_view name, const Array& indices) {
  if (data.ndim() != 1)
    fail("csr: data must be a vector, not of shape {}", to_string(data.shape()));
  if (indices.size() != data.size()) {
    fail("csr: data has {} entries, but {} has {}", data.size(), name, indices.size());
  }
}

void refuse_in_place(const SparseOptions& options, std::string_view source) {
  if (options.copy == false) fail("csr: {} cannot be read in place; leave copy unset", source);
}

Array fresh(const Array& array, DType type, const Device& device) {
  return copy(array, empty(array.shape(), type, device));
}

/// The caller's index array if it may be shared, otherwise a copy as narrow as its values allow.
Array stored_indices(const Array& given, const Array& on_host, i64 largest, const Device& device,
                     bool may_share) {
  const bool plain = is_plain(given, DType::int32, device) || is_plain(given, DType::int64, device);
  return may_share && plain ? given : fresh(on_host, index_type(largest), device);
}

}  // namespace

DType sparse::value_type(DType given, std::optional<DType> wanted) {
  if (!wanted)
    return !is_floating(given) ? DType::float64 : size_of(given) == 1 ? DType::float32 : given;
  if (!is_floating(*wanted) || size_of(*wanted) == 1) {
    fail<TypeError>(
        "csr: a matrix holds float16, bfloat16, float32, float64, complex64 or complex128, not {}",
        to_string(*wanted));
  }
  check_convertible("csr", given, *wanted);
  return *wanted;
}

SparseMatrix sparse::from_coordinates(const Coo& arrays, const Dims& shape,
                                      const SparseOptions& options, bool remember_order) {
  const DType type = value_type(arrays.data.dtype(), options.dtype);
  const Device device = options.device.value_or(arrays.data.device());
  const Buckets rows = sort_into_buckets(arrays.row, shape[0]);
  const auto sorted = [&](const Array& array, DType stored) {
    if (!rows.order) return fresh(array, stored, device);
    return as_plain(gather(array.to(Device()), rows.order), stored, device);
  };
  const Csr stored{sorted(arrays.data, type), sorted(arrays.col, index_type(shape[1])),
                   rows.starts.to(device)};
  std::optional<Array> order;
  if (remember_order && rows.order) order = rows.order->to(device);
  return detail::SparseAccess::make(std::make_shared<CsrState>(stored, shape[1], order, false));
}

SparseMatrix sparse::with_values(const SparseMatrix& a, const Csr& arrays, const Array& values) {
  using detail::SparseAccess;
  const auto* plain = dynamic_cast<const CsrState*>(&SparseAccess::state(a));
  return SparseAccess::make(std::make_shared<CsrState>(
      Csr{values, arrays.indices, arrays.indptr}, a.shape(1), std::nullopt, true,
      plain != nullptr && !SparseAccess::transposed(a) ? plain->shared_pattern() : nullptr));
}

SparseMatrix csr(const Csr& arrays, const Dims& shape, const SparseOptions& options) {
  check_matrix_shape(shape);
  const DType type = value_type(arrays.data.dtype(), options.dtype);
  const Device device = options.device.value_or(arrays.data.device());
  const Array indptr = host_indices("indptr", arrays.indptr);
  const Array indices = host_indices("indices", arrays.indices);
  check_lengths(arrays.data, "indices", indices);
  check_indptr(indptr, shape[0], indices.size());
  check_indices("column", indices, shape[1]);

  const bool may_share = options.copy != true;
  const bool shares = may_share && is_plain(arrays.data, type, device);
  if (!shares) {
    refuse_in_place(options, fmt::format("values that are not contiguous {} on {}", to_string(type),
                                         to_string(device)));
  }
  // The structure is shared only with the values, since callers reorder the two together.
  const Csr stored{shares ? arrays.data : fresh(arrays.data, type, device),
                   stored_indices(arrays.indices, indices, shape[1], device, shares),
                   stored_indices(arrays.indptr, indptr, indices.size(), device, shares)};
  const bool borrowed = shares && (options.copy != false || arrays.data.read_only());
  return detail::SparseAccess::make(
      std::make_shared<CsrState>(stored, shape[1], std::nullopt, borrowed));
}

SparseMatrix csr(const Coo& arrays, const Dims& shape, const SparseOptions& options) {
  check_matrix_shape(shape);
  refuse_in_place(options, "coordinates");
  const Coo checked{arrays.data, host_indices("row", arrays.row), host_indices("col", arrays.col)};
  check_lengths(checked.data, "row", checked.row);
  check_lengths(checked.data, "col", checked.col);
  check_indices("row", checked.row, shape[0]);
  check_indices("column", checked.col, shape[1]);
  return from_coordinates(checked, shape, options, true);
}

SparseMatrix csr(const Array& dense, const SparseOptions& options) {
  if (dense.ndim() != 2)
    fail("csr: a dense matrix has two axes, not shape {}", to_string(dense.shape()));
  refuse_in_place(options, "a dense array");
  const Array host = as_plain(dense, dense.dtype(), Device());
  const Array mask = copy(host, {.dtype = DType::bool_});
  const auto* nonzero = reinterpret_cast<const u8*>(bytes_of(mask));
  const i64 rows = dense.shape(0);
  const i64 columns = dense.shape(1);

  std::vector<i64> positions;
  std::vector<i64> indices;
  std::vector<i64> indptr{0};
  for (i64 row = 0; row < rows; ++row) {
    for (i64 column = 0; column < columns; ++column) {
      if (nonzero[row * columns + column] == 0) continue;
      positions.push_back(row * columns + column);
      indices.push_back(column);
    }
    indptr.push_back(std::ssize(indices));
  }
  const auto view = [](const std::vector<i64>& values) {
    return wrap(values.data(), {std::ssize(values)});
  };
  return csr(Csr{gather(host.reshape({host.size()}), view(positions)), view(indices), view(indptr)},
             dense.shape(), {options.dtype, options.device.value_or(dense.device()), true});
}

}  // namespace sennit
