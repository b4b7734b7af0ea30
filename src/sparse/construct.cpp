// csr: making a matrix from compressed rows, coordinates or a dense array.
#include "sparse/construct.hpp"

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "primitives/compaction.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sparse/csr_state.hpp"
#include "sparse/validation.hpp"

namespace sennit {
namespace {

using namespace sparse;
using detail::SparseAccess;

void refuse_in_place(const SparseOptions& options, std::string_view source) {
  if (options.copy == false) fail("csr: {} cannot be read in place; leave copy unset", source);
}

bool share_storage(const Array& a, const Array& b) {
  return &ArrayAccess::storage(a) == &ArrayAccess::storage(b);
}

/// Gives `array` as a plain vector of `type` on `device`, copied if it shares memory with
/// `callers`.
Array unshared(const Array& callers, const Array& array, DType type, const Device& device) {
  return share_storage(array, callers) ? copy(array, empty(array.shape(), type, device))
                                       : as_plain(array, type, device);
}

SparseMatrix from_assembled(const Assembled& assembled, const Array& data, DType type) {
  const Device device = assembled.structure.device();
  const Array values = assembled.assembly.apply(data.to(device), type);
  const Plain matrix{Pattern::of_canonical(assembled.structure),
                     unshared(data, values, type, device)};
  return SparseAccess::make(std::make_shared<CsrState>(matrix, assembled.assembly));
}

}  // namespace

DType sparse::value_type(std::string_view operation, DType given, std::optional<DType> wanted) {
  if (!wanted)
    return !is_floating(given) ? DType::float64 : size_of(given) == 1 ? DType::float32 : given;
  if (!is_floating(*wanted) || size_of(*wanted) == 1) {
    fail<TypeError>(
        "{}: a matrix holds float16, bfloat16, float32, float64, complex64 or complex128, not {}",
        operation, to_string(*wanted));
  }
  check_convertible(operation, given, *wanted);
  return *wanted;
}

SparseMatrix sparse::make_matrix(const Plain& matrix) {
  const Plain stored{matrix.pattern, as_plain(matrix.data, value_type("csr", matrix.data.dtype()))};
  return SparseAccess::make(std::make_shared<CsrState>(stored, Assembly{stored.data.size()}));
}

SparseMatrix sparse::make_canonical(const CsrArrays& arrays) {
  return make_matrix({Pattern::of_canonical(arrays), arrays.data});
}

CsrArrays sparse::compress_rows(const Coo& entries, const Dims& shape,
                                std::optional<Array>* order) {
  const primitives::Buckets by_row =
      primitives::sort_into_buckets(entries.row, shape[0], {entries.col, entries.data});
  if (order != nullptr) *order = by_row.order;
  return {{by_row.offsets, by_row.payloads[0], shape[1]}, by_row.payloads[1]};
}

SparseMatrix csr(const Csr& arrays, const Dims& shape, const SparseOptions& options) {
  check_matrix_shape("csr", shape);
  const DType type = value_type("csr", arrays.data.dtype(), options.dtype);
  const Device device = options.device.value_or(arrays.data.device());
  const Csr checked = validated(arrays, shape, device);

  const bool shares = options.copy != true && is_plain(arrays.data, type, device);
  if (!shares) {
    refuse_in_place(options, fmt::format("values that are not contiguous {} on {}", to_string(type),
                                         to_string(device)));
  }
  // The caller's indices are shared only if its values are too, since callers reorder the two
  // together.
  const auto stored = [&](const Array& given, const Array& plain, i64 largest) {
    const bool is_wide_enough = size_of(plain.dtype()) >= size_of(index_type(largest));
    if (shares && is_wide_enough && is_plain(given, plain.dtype(), device)) return given;
    return unshared(given, plain, index_type(largest), device);
  };
  const auto pattern = std::make_shared<Pattern>(
      Structure{stored(arrays.indptr, checked.indptr, arrays.data.size()),
                stored(arrays.indices, checked.indices, shape[1]), shape[1]});
  if (options.sum_duplicates && !pattern->is_canonical()) {
    refuse_in_place(options, "entries that must be sorted or summed");
    return from_assembled(assemble(*pattern), arrays.data, type);
  }
  const Plain matrix{pattern,
                     shares ? arrays.data : unshared(arrays.data, arrays.data, type, device)};
  const bool borrowed = shares && (options.copy != false || arrays.data.read_only());
  return SparseAccess::make(
      std::make_shared<CsrState>(matrix, Assembly{arrays.data.size()}, borrowed));
}

SparseMatrix csr(const Coo& arrays, const Dims& shape, const SparseOptions& options) {
  check_matrix_shape("csr", shape);
  refuse_in_place(options, "coordinates");
  const DType type = value_type("csr", arrays.data.dtype(), options.dtype);
  const Device device = options.device.value_or(arrays.data.device());
  const auto [data, row, col] = validated(arrays, shape, device);
  if (options.sum_duplicates) return from_assembled(assemble(row, col, shape), data, type);

  Assembly assembly{data.size()};
  const CsrArrays rows =
      compress_rows({as_plain(data, type, device), row, col}, shape, &assembly.order);
  const Structure structure{rows.indptr, unshared(arrays.col, rows.indices, col.dtype(), device),
                            shape[1]};
  const Plain matrix{std::make_shared<Pattern>(structure), unshared(data, rows.data, type, device)};
  return SparseAccess::make(std::make_shared<CsrState>(matrix, assembly));
}

SparseMatrix csr(const Array& dense, const SparseOptions& options) {
  if (dense.ndim() != 2)
    fail("csr: a dense matrix has two axes, not shape {}", to_string(dense.shape()));
  check_matrix_shape("csr", dense.shape());
  refuse_in_place(options, "a dense array");
  const DType type = value_type("csr", dense.dtype(), options.dtype);
  const i64 columns = dense.shape(1);
  const Array elements = as_plain(dense, dense.dtype());
  const auto nonzero = primitives::Compaction::of_nonzero(elements);
  const Array row_starts = arange(0, dense.shape(0) + 1, 1, DType::int64, dense.device()) * columns;
  const Array indptr = primitives::search_sorted(nonzero.positions(), row_starts, false);

  const Device device = options.device.value_or(dense.device());
  const Structure structure{as_plain(indptr, index_type(nonzero.count()), device),
                            nonzero.coordinates(1, columns, index_type(columns)).to(device),
                            columns};
  return make_canonical({structure, as_plain(nonzero.select(elements), type, device)});
}

}  // namespace sennit
