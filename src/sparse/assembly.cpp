#include "sparse/assembly.hpp"

#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "primitives/segments.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/product.hpp"
#include "sparse/structure_jobs.hpp"

namespace sennit::sparse {
namespace {

/// Marks each entry that starts its row, or has a greater column than the entry before it. An extra
/// element at the end is always true.
Array rising_entries(const Structure& a) {
  Array rises = empty({a.entries() + 1}, DType::bool_, a.device());
  copy(a.indices[Slice{1}] > a.indices[Slice{0, -1}], rises[Slice{1, -1}]);
  primitives::scatter(rises, a.indptr, ones({}, DType::bool_, a.device()));
  return rises;
}

Assembled merge_duplicates(const Structure& sorted, const Array& order) {
  const Array is_first = rising_entries(sorted);
  const auto firsts = primitives::Compaction::of_nonzero(is_first);
  if (firsts.count() == is_first.size()) return {sorted, {order.size(), order}};
  const Array starts = firsts.positions(index_type(is_first.size()));
  const Array firsts_before = primitives::offsets_from_counts(is_first, starts.dtype());
  const Structure merged{
      as_plain(primitives::gather(firsts_before, sorted.indptr), index_type(firsts.count())),
      primitives::gather(sorted.indices, starts[Slice{0, -1}]), sorted.columns};
  return {merged, {order.size(), order, starts}};
}

/// The CPU sorts each row by itself, since most rows are short enough to stay in its cache.
Assembled assemble_on_cpu(const Structure& a, const std::optional<Array>& order) {
  // If there is an order, the indices are already a new array, and may be sorted in place.
  const Structure sorted{as_plain(a.indptr, index_type(a.entries())),
                         order ? a.indices : copy(a.indices), a.columns};
  const Array positions =
      order ? *order : arange(0, a.entries(), 1, sorted.indptr.dtype(), Device());
  sort_rows_on_cpu(sorted, positions);
  return merge_duplicates(sorted, positions);
}

/// Two stable sorts, by column and then by row, take the same time whatever the rows' lengths.
Assembled assemble_on_gpu(const Array& rows, const Array& columns, const Dims& shape) {
  using namespace primitives;
  Array order =
      sorted_positions(columns, {.key_bits = bits_below(shape[1])}, index_type(rows.size()));
  Array indptr;
  {
    const SortedPairs by_row =
        sort_pairs(gather(rows, order), order, {.key_bits = bits_below(shape[0])});
    indptr = bucket_offsets(by_row.keys, shape[0]);
    order = by_row.values;
  }
  return merge_duplicates({indptr, gather(columns, order), shape[1]}, order);
}

}  // namespace

Array Assembly::apply(const Array& values, DType type) const {
  if (!starts) return in_order(values, order);
  return primitives::reduce_segments(as_plain(values, working_type(type)), *starts,
                                     {.order = order});
}

bool is_canonical(const Structure& a) {
  return a.entries() < 2 || all(rising_entries(a)).item<bool>();
}

Assembled assemble(const Structure& a) {
  if (on_cpu(a.indptr)) return assemble_on_cpu(a, std::nullopt);
  return assemble_on_gpu(expand_rows(a), a.indices, {a.rows(), a.columns});
}

Assembled assemble(const Array& rows, const Array& columns, const Dims& shape) {
  if (!on_cpu(rows)) return assemble_on_gpu(rows, columns, shape);
  const primitives::Buckets by_row = primitives::sort_into_buckets(rows, shape[0], {columns});
  return assemble_on_cpu({by_row.offsets, by_row.payloads[0], shape[1]}, by_row.order);
}

}  // namespace sennit::sparse
