#include "sparse/spgemm/product.hpp"

#include <fmt/format.h>

#include "gpu/gpu.hpp"
#include "primitives/segments.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit::sparse {
namespace {

std::pair<CsrArrays, CsrArrays> in_one_index_type(const CsrArrays& a, const CsrArrays& b) {
  DType type = index_type(a.rows());
  for (const Array* each : {&a.indptr, &a.indices, &b.indptr, &b.indices})
    type = result_type(type, each->dtype());
  const auto converted = [&](const CsrArrays& x) -> CsrArrays {
    return {{as_plain(x.indptr, type), as_plain(x.indices, type), x.columns}, x.data};
  };
  return {converted(a), converted(b)};
}

/// Counting takes a step for each term, which is too long a wait for a result that is far too
/// large. But a row of the product is at least as long as each row of `b` that it draws on.
void refuse_hopeless_product(const CsrArrays& a, const CsrArrays& b) {
  const i64 entry_bytes = size_of(b.indices.dtype()) + size_of(b.data.dtype());
  const auto longest = max(row_lengths(b.indptr)).item<i64>();
  if (a.device().memory() / entry_bytes / a.rows() >= longest) return;

  const Array least = primitives::reduce_segments(row_lengths(b.indptr), a.indptr,
                                                  {.reduce = Reduce::max, .order = a.indices});
  const auto entries = sum(maximum(least, 0)).item<i64>();
  if (entries <= a.device().memory() / entry_bytes) return;
  const bool is_exact = sum(minimum(count_terms(a, b), b.columns)).item<i64>() == entries;
  check_result_fits("matmul", static_cast<double>(entries),
                    fmt::format("{}{}", is_exact ? "" : "at least ", entries), entry_bytes,
                    a.device());
}

}  // namespace

Array count_terms(const Structure& a, const Structure& b) {
  return primitives::reduce_segments(astype(row_lengths(b.indptr), DType::int64), a.indptr,
                                     {.order = a.indices});
}

CsrArrays sparse_product(const CsrArrays& a, const CsrArrays& b) {
  if (a.entries() == 0 || b.entries() == 0) {
    return allocate_result("matmul", zeros({a.rows() + 1}, DType::int32, a.device()), b.columns,
                           b.indices.dtype(), b.data.dtype());
  }
  const auto [left, right] = in_one_index_type(a, b);
  refuse_hopeless_product(left, right);
  if (on_cpu(a.data)) return sparse_product_on_cpu(left, right);
  gpu::gpu_of(a.data).check_float64("matmul", part_of(a.data.dtype()) == DType::float64);
  CsrArrays out = product_structure_on_gpu(left, right);
  if (out.entries() == 0) return out;
  product_values_on_gpu(left, right,
                        {{as_plain(out.indptr, DType::int64), out.indices, out.columns}, out.data});
  return out;
}

Array product_values(const CsrArrays& a, const CsrArrays& b, const Structure& product) {
  Array values = empty({product.entries()}, a.data.dtype(), a.device());
  if (product.entries() == 0) return values;
  const auto [left, right] = in_one_index_type(a, b);
  const Structure wide{as_plain(product.indptr, DType::int64),
                       as_plain(product.indices, right.indices.dtype()), product.columns};
  (on_cpu(values) ? product_values_on_cpu : product_values_on_gpu)(left, right, {wide, values});
  return values;
}

}  // namespace sennit::sparse
