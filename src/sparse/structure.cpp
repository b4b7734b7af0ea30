#include "sparse/structure.hpp"

#include "core/fail.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sparse/structure_jobs.hpp"

namespace sennit::sparse {

using primitives::gather;
using primitives::offsets_from_counts;

Expr row_lengths(const Array& indptr) { return indptr[Slice{1}] - indptr[Slice{0, -1}]; }

Array expand_rows(const Array& indptr, i64 entries) {
  Array rows = empty({entries}, index_type(indptr.size() - 1), indptr.device());
  if (entries > 0) (on_cpu(indptr) ? expand_rows_on_cpu : expand_rows_on_gpu)(indptr, rows);
  return rows;
}

Array locate(const Structure& a, const Array& rows, const Array& columns) {
  if (rows.size() == 0 || a.entries() == 0)
    return zeros(rows.shape(), a.indptr.dtype(), a.device());
  Array places = empty(rows.shape(), a.indptr.dtype(), a.device());
  (on_cpu(places) ? locate_on_cpu : locate_on_gpu)(a, as_plain(rows, index_type(a.rows())),
                                                   as_plain(columns, a.indices.dtype()), places);
  return places;
}

void check_result_fits(std::string_view operation, double entries, std::string_view count,
                       i64 entry_bytes, const Device& device) {
  const double bytes = entries * static_cast<double>(entry_bytes);
  const auto memory = static_cast<double>(device.memory());
  if (bytes <= memory) return;
  fail<MemoryError>("{}: the result has {} entries, which need {:.1f} GiB, but {} has {:.1f} GiB",
                    operation, count, bytes / GiB, to_string(device), memory / GiB);
}

CsrArrays allocate_result(std::string_view operation, const Array& indptr, i64 columns,
                          DType column_type, DType value_type) {
  const Device device = indptr.device();
  const auto entries = indptr[-1].item<i64>();
  check_result_fits(operation, static_cast<double>(entries), std::to_string(entries),
                    size_of(column_type) + size_of(value_type), device);
  try {
    return {{as_plain(indptr, index_type(entries)), empty({entries}, column_type, device), columns},
            empty({entries}, value_type, device)};
  } catch (const MemoryError& error) {
    fail<MemoryError>("{}: the result has {} entries: {}", operation, entries, error.what());
  }
}

CsrArrays take_rows(const CsrArrays& a, const Array& rows) {
  const Array starts = as_plain(gather(a.indptr, rows), DType::int64);
  const Array ends = gather(a.indptr[Slice{1}], rows);
  CsrArrays out = allocate_result("submatrix", offsets_from_counts(ends - starts), a.columns,
                                  a.indices.dtype(), a.data.dtype());
  if (out.entries() > 0) (on_cpu(starts) ? copy_rows_on_cpu : copy_rows_on_gpu)(a, starts, out);
  return out;
}

CsrArrays keep_entries(const CsrArrays& a, const Array& mask) {
  const Array is_kept = as_plain(mask, DType::bool_);
  const Array indptr = gather(offsets_from_counts(is_kept, a.indptr.dtype()), a.indptr);
  const auto kept = primitives::Compaction::of_nonzero(is_kept);
  return {{as_plain(indptr, index_type(kept.count())), kept.select(a.indices), a.columns},
          kept.select(a.data)};
}

CsrArrays merge_entries(const CsrArrays& a, const CsrArrays& b, bool subtracts) {
  if (b.entries() == 0) return {a, copy(a.data)};
  if (a.entries() == 0) return {b, subtracts ? -b.data : Expr(b.data)};
  const DType offset_type = index_type(a.entries() + b.entries());
  const DType column_type = result_type(a.indices.dtype(), b.indices.dtype());
  const auto alike = [&](const CsrArrays& x) -> CsrArrays {
    return {{as_plain(x.indptr, offset_type), as_plain(x.indices, column_type), x.columns}, x.data};
  };
  return (on_cpu(a.data) ? merge_on_cpu : merge_on_gpu)(alike(a), alike(b), subtracts);
}

}  // namespace sennit::sparse
