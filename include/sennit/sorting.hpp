// Sorting, searching, sets and cumulative functions.
//
// All of them use one order: every NaN is greater than any number, -0 equals 0, and complex numbers
// compare by their real parts first. Indices and counts are int64.
#pragma once

#include <optional>
#include <vector>

#include "sennit/reductions.hpp"

namespace sennit {

struct CumulativeOptions {
  /// The axis may be left out only for a vector, except in `cumsum` and `cumprod`, which then
  /// flatten the array.
  std::optional<int> axis = std::nullopt;
  /// The elements are converted to this type first. By default integers widen to 64 bits.
  std::optional<DType> dtype = std::nullopt;
  /// Starts the result with 0 or 1, so that the axis grows by one.
  bool include_initial = false;
};

/// The running sums. Despite rounding, they never decrease if no element is negative.
SENNIT_API Array cumulative_sum(const Array& x, const CumulativeOptions& options = {});
SENNIT_API Array cumulative_prod(const Array& x, const CumulativeOptions& options = {});
SENNIT_API Array cumsum(const Array& x, const CumulativeOptions& options = {});
SENNIT_API Array cumprod(const Array& x, const CumulativeOptions& options = {});

struct SortOptions {
  int axis = -1;
  bool descending = false;
};

/// Sorts are stable: equal elements keep their order, in either direction.
SENNIT_API Array sort(const Array& x, const SortOptions& options = {});
SENNIT_API Array argsort(const Array& x, const SortOptions& options = {});

enum class TopKMode : std::uint8_t { largest, smallest };

struct TopKOptions {
  int axis = -1;
  TopKMode mode = TopKMode::largest;
};

struct TopKResult {
  Array values;
  Array indices;
};

/// The `k` largest or smallest elements, in the order of a descending or an ascending sort, and
/// their indices.
SENNIT_API TopKResult top_k(const Array& x, std::int64_t k, const TopKOptions& options = {});

/// The median is NaN if any of its elements is. Integers give float64.
SENNIT_API Array median(const Array& x, const ReduceOptions& options = {});

/// Whether a value goes before the elements that equal it, or after them.
enum class SearchSide : std::uint8_t { left, right };

struct SearchOptions {
  SearchSide side = SearchSide::left;
  /// The indices that sort `x1`, if it is not sorted itself.
  std::optional<Array> sorter = std::nullopt;
};

/// Where each element of `x2` would go in the ascending vector `x1`.
SENNIT_API Array searchsorted(const Array& x1, const Array& x2, const SearchOptions& options = {});
SENNIT_API Array searchsorted(const Array& x1, const Scalar& x2, const SearchOptions& options = {});

/// The distinct values of an array. Members that were not asked for are empty.
struct UniqueResult {
  /// The values are in ascending order.
  Array values;
  /// Where each value first occurs.
  Array indices;
  /// For each element of the input, its position in `values`.
  Array inverse_indices;
  Array counts;
};

/// These flatten `x`, and take every NaN to be distinct.
SENNIT_API UniqueResult unique_all(const Array& x);
SENNIT_API UniqueResult unique_counts(const Array& x);
SENNIT_API UniqueResult unique_inverse(const Array& x);
SENNIT_API Array unique_values(const Array& x);

struct UniqueOptions {
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
  /// Finds the distinct slices along this axis, instead of the distinct elements.
  std::optional<int> axis = std::nullopt;
  /// Whether NaNs count as one element. Slices that hold a NaN are always distinct.
  bool equal_nan = true;
};

/// The distinct elements or slices of `x`, as in NumPy's `unique`.
SENNIT_API UniqueResult unique(const Array& x, const UniqueOptions& options = {});

struct IsinOptions {
  bool invert = false;
};

/// Whether each element of `x1` equals some element of `x2`.
SENNIT_API Array isin(const Array& x1, const Array& x2, const IsinOptions& options = {});
SENNIT_API Array isin(const Array& x1, const Scalar& x2, const IsinOptions& options = {});
SENNIT_API Array isin(const Scalar& x1, const Array& x2, const IsinOptions& options = {});

/// For each axis, the coordinates of the elements that are not zero, in row-major order.
SENNIT_API std::vector<Array> nonzero(const Array& x);
/// The positions of the elements that are not zero, in the flattened array.
SENNIT_API Array flatnonzero(const Array& x);
SENNIT_API Expr count_nonzero(const Expr& x, const ReduceOptions& options = {});

struct AlongOptions {
  /// By default the array is flattened.
  std::optional<int> axis = std::nullopt;
};

/// The elements of `x`, in row-major order, where `condition` is not zero. Both have the same size.
SENNIT_API Array extract(const Array& condition, const Array& x);
/// The slices of `x` where `condition`, a vector as long as the axis, is not zero.
SENNIT_API Array compress(const Array& condition, const Array& x, const AlongOptions& options = {});

/// Repeats each slice along the axis, all equally often or each by its own count.
SENNIT_API Array repeat(const Array& x, std::int64_t repeats, const AlongOptions& options = {});
SENNIT_API Array repeat(const Array& x, const Array& repeats, const AlongOptions& options = {});

}  // namespace sennit
