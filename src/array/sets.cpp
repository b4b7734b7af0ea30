// The distinct elements of an array.
#include "primitives/compaction.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"

#include "sennit/sorting.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using primitives::Compaction;

/// Whether each row of a sorted matrix differs from the one before it.
Array starts_of_runs(const Array& sorted, bool equal_nan) {
  Array starts = ones({sorted.shape(0)}, DType::bool_, sorted.device());
  const Array later = sorted.slice(0, {1});
  const Array earlier = sorted.slice(0, {0, -1});
  const Expr differs = equal_nan ? (later != earlier) & !isnan(earlier) : later != earlier;
  copy(sorted.ndim() == 1 ? differs : any(differs, {.axis = 1}), starts.slice(0, {1}));
  return starts;
}

/// Fills in the result's indices, counts and inverse, as the options ask. `order` is the
/// permutation that sorts the elements, and `starts` is needed only for the inverse.
void describe_runs(const Compaction& runs, i64 size, const Array& order, const Array& starts,
                   const UniqueOptions& options, UniqueResult& result) {
  if (options.return_index) result.indices = runs.select(order);
  if (options.return_counts) {
    const Array first = runs.positions();
    result.counts = empty(first.shape(), DType::int64, first.device());
    if (size > 0) {
      copy(first[Slice{1}] - first[Slice{0, -1}], result.counts[Slice{0, -1}]);
      copy(size - first[-1], result.counts[-1]);
    }
  }
  if (options.return_inverse) {
    result.inverse_indices = empty({size}, DType::int64, order.device());
    if (size == 0) return;
    primitives::scatter(result.inverse_indices, order,
                        primitives::offsets_from_counts(starts[Slice{1}]), {.distinct = true});
  }
}

UniqueResult unique_elements(const Array& x, const UniqueOptions& options) {
  const Array flat = x.reshape({-1});
  const auto [sorted, order] = options.return_index || options.return_inverse
                                   ? primitives::sort_with_positions(flat)
                                   : primitives::SortedPairs{sort(flat), {}};
  const bool joins_nans = options.equal_nan && is_floating(x.dtype());
  const Array starts = options.return_inverse ? starts_of_runs(sorted, joins_nans) : Array();
  const Compaction runs = options.return_inverse ? Compaction::of_nonzero(starts)
                                                 : Compaction::of_run_starts(sorted, joins_nans);
  UniqueResult result{runs.select(sorted), {}, {}, {}};
  describe_runs(runs, flat.size(), order, starts, options, result);
  if (options.return_inverse) result.inverse_indices = result.inverse_indices.reshape(x.shape());
  return result;
}

UniqueResult unique_slices(const Array& x, const UniqueOptions& options) {
  const int axis = checked_axis("unique", *options.axis, x.ndim());
  const i64 length = x.shape(axis);
  const Array rows = moveaxis(x, axis, 0).reshape({length, length == 0 ? 0 : x.size() / length});
  // Stable sorts by each column, from the last to the first, put the rows in lexicographic order.
  Array order = arange(0, length, 1, DType::int64, x.device());
  for (i64 column = rows.shape(1) - 1; column >= 0; --column) {
    const Array keys = primitives::gather(rows[{ellipsis, column}], order);
    order = primitives::sort_pairs(keys, order).values;
  }
  const Array starts = starts_of_runs(primitives::gather(rows, order), false);
  const Compaction runs = Compaction::of_nonzero(starts);
  UniqueResult result{primitives::gather(x, runs.select(order), axis), {}, {}, {}};
  describe_runs(runs, length, order, starts, options, result);
  return result;
}

}  // namespace

UniqueResult unique(const Array& x, const UniqueOptions& options) {
  if (!options.axis) return unique_elements(x, options);
  checked_axis("unique", *options.axis, x.ndim());
  return x.ndim() == 1 ? unique_elements(x, options) : unique_slices(x, options);
}

UniqueResult unique_all(const Array& x) {
  return unique(
      x, {.return_index = true, .return_inverse = true, .return_counts = true, .equal_nan = false});
}

UniqueResult unique_counts(const Array& x) {
  return unique(x, {.return_counts = true, .equal_nan = false});
}

UniqueResult unique_inverse(const Array& x) {
  return unique(x, {.return_inverse = true, .equal_nan = false});
}

Array unique_values(const Array& x) { return unique(x, {.equal_nan = false}).values; }

}  // namespace sennit
