#include "sparse/spgemm/product.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "gpu/gpu.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/search.hpp"
#include "primitives/segments.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/spgemm/flattening.hpp"

namespace sennit::sparse {
namespace {

/// The back ends' vectors and bitmaps span all the columns. If the columns outnumber the entries by
/// more than this, the empty columns are dropped first.
constexpr i64 spare_columns = 64 * KiB;

/// Two matrices that both have entries, converted to the form that the back ends need.
class ReadyFactors {
 public:
  ReadyFactors(const CsrArrays& left, const CsrArrays& right) : columns_(right.columns) {
    DType type = index_type(left.rows());
    for (const Array* each : {&left.indptr, &left.indices, &right.indptr, &right.indices})
      type = result_type(type, each->dtype());
    a = {{as_plain(left.indptr, type), as_plain(left.indices, type), left.columns}, left.data};
    b = {{as_plain(right.indptr, type), as_plain(right.indices, type), right.columns}, right.data};
    if (index_type(b.columns) == DType::int64 || b.columns > b.entries() + spare_columns)
      drop_empty_columns();
  }

  std::optional<RowMerger> choose_merger() const {
    return on_cpu(a.data) ? std::nullopt : RowMerger::choose(a, b);
  }

  CsrArrays product(const std::optional<RowMerger>& merger) const {
    if (on_cpu(a.data) && has_short_rows(b)) return flattened_product(a, b);
    if (merger) return merger->product(a, b);
    CsrArrays out = (on_cpu(a.data) ? product_structure_on_cpu : product_structure_on_gpu)(a, b);
    if (out.entries() > 0) sum_terms(out, out.data);
    return out;
  }

  /// Writes the values of a product. The columns of `product` must already be `renumbered`.
  void set_values(const std::optional<RowMerger>& merger, const Structure& product,
                  const Array& values) const {
    if (merger) return merger->set_values(a, b, product.indptr, values);
    sum_terms(product, values);
  }

  /// `renumbered` maps the caller's columns to the back ends', and `restored` maps them back.
  Structure renumbered(const Structure& x) const {
    if (!used_) return x;
    const Array places =
        primitives::search_sorted(*used_, as_plain(x.indices, used_->dtype()), false);
    return {x.indptr, as_plain(places, used_->dtype()), used_->size()};
  }
  Structure restored(const Structure& x) const {
    return used_ ? Structure{x.indptr, primitives::gather(*used_, x.indices), columns_} : x;
  }

  CsrArrays a;
  CsrArrays b;

 private:
  void sum_terms(const Structure& product, const Array& values) const {
    const Structure wide{as_plain(product.indptr, DType::int64),
                         as_plain(product.indices, b.indices.dtype()), b.columns};
    if (!on_cpu(values)) return product_values_on_gpu(a, b, {wide, values});
    (has_short_rows(b) ? flattened_values : product_values_on_cpu)(a, b, {wide, values});
  }

  void drop_empty_columns() {
    const Array sorted = primitives::sort_keys(b.indices);
    used_ = primitives::Compaction::of_run_starts(sorted).select(sorted);
    if (index_type(used_->size()) != DType::int32)
      fail("matmul: the second matrix has entries in more than the limit of 2^31 - 1 columns");
    b = {renumbered(b), b.data};
  }

  i64 columns_;
  /// The columns of `b` that have entries, if the empty ones were dropped.
  std::optional<Array> used_;
};

/// Throws early if the product cannot fit in memory, since counting its entries exactly takes a
/// step for each term. The lower bound is that a row of the product is at least as long as each row
/// of `b` that it draws on.
void refuse_hopeless_product(const CsrArrays& a, const CsrArrays& b) {
  const i64 entry_bytes = size_of(b.indices.dtype()) + size_of(b.data.dtype());
  const i64 fitting_row = a.device().memory() / entry_bytes / a.rows();
  if (std::min(b.columns, b.entries()) <= fitting_row) return;
  if (max(row_lengths(b.indptr)).item<i64>() <= fitting_row) return;

  const Array least = primitives::reduce_segments(row_lengths(b.indptr), a.indptr,
                                                  {.reduce = Reduce::max, .order = a.indices});
  const auto entries = sum(maximum(least, 0)).item<i64>();
  if (entries <= a.device().memory() / entry_bytes) return;
  const bool is_exact = sum(minimum(count_terms(a, b), b.columns)).item<i64>() == entries;
  check_result_fits("matmul", static_cast<double>(entries),
                    fmt::format("{}{}", is_exact ? "" : "at least ", entries), entry_bytes,
                    a.device());
}

/// Computes the product, and sets `merger` to the merger that it chose, if any.
CsrArrays find_product(const CsrArrays& a, const CsrArrays& b, std::optional<RowMerger>& merger) {
  if (a.entries() == 0 || b.entries() == 0) {
    return allocate_result("matmul", zeros({a.rows() + 1}, DType::int32, a.device()), b.columns,
                           b.indices.dtype(), b.data.dtype());
  }
  if (!on_cpu(a.data))
    gpu::gpu_of(a.data).check_float64("matmul", part_of(a.data.dtype()) == DType::float64);
  const ReadyFactors factors(a, b);
  refuse_hopeless_product(factors.a, factors.b);
  merger = factors.choose_merger();
  const CsrArrays out = factors.product(merger);
  return {factors.restored(out), out.data};
}

}  // namespace

Array count_terms(const Structure& a, const Structure& b) {
  return primitives::reduce_segments(astype(row_lengths(b.indptr), DType::int64), a.indptr,
                                     {.order = a.indices});
}

CsrArrays sparse_product(const CsrArrays& a, const CsrArrays& b) {
  std::optional<RowMerger> merger;
  return find_product(a, b, merger);
}

Array product_values(const CsrArrays& a, const CsrArrays& b, const Structure& product) {
  Array values = empty({product.entries()}, a.data.dtype(), a.device());
  if (product.entries() == 0) return values;
  const ReadyFactors factors(a, b);
  factors.set_values(factors.choose_merger(), factors.renumbered(product), values);
  return values;
}

Plain KeptProduct::operator()(const CsrArrays& a, const CsrArrays& b) {
  if (!pattern_) {
    const CsrArrays product = find_product(a, b, merger_);
    pattern_ = Pattern::of_canonical(product);
    return {pattern_, product.data};
  }
  const Array values = empty({pattern_->entries()}, a.data.dtype(), a.device());
  if (values.size() > 0) {
    const ReadyFactors factors(a, b);
    factors.set_values(merger_, factors.renumbered(*pattern_), values);
  }
  return {pattern_, values};
}

}  // namespace sennit::sparse
