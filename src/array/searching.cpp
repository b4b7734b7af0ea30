// searchsorted, isin, and the functions that keep or repeat chosen elements.
#include <cmath>

#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/selection.hpp"
#include "sennit/sorting.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using primitives::Compaction;

void check_one_device(std::string_view name, const Device& first, const Device& second) {
  if (first != second)
    fail("{}: the operands are on {} and on {}", name, to_string(first), to_string(second));
}

Array converted_to(DType type, const Array& x) {
  return x.dtype() == type ? x : copy(x, {.dtype = type});
}

/// A number as an array, to be compared with `x`. It takes their common type, unless that is an
/// integer type that cannot hold it.
Array comparable_number(const Array& x, const Scalar& number) {
  DType type = expr::common_type(x, number);
  if (is_integer(type)) {
    const double value = to_complex(number).real();
    const bool is_signed = kind_of(type) == Kind::signed_integer;
    const double end = std::ldexp(1, static_cast<int>(8 * size_of(type)) - (is_signed ? 1 : 0));
    if (value >= end || value < (is_signed ? -end : 0)) type = dtype_of(number);
  }
  return full({}, number, type, x.device());
}

Array sorted_by(const Array& x, const Array& sorter) {
  if (sorter.shape() != x.shape()) {
    fail("searchsorted: the sorter has shape {}, but the array has {}", to_string(sorter.shape()),
         to_string(x.shape()));
  }
  return take(x, sorter);
}

}  // namespace

Array searchsorted(const Array& x1, const Array& x2, const SearchOptions& options) {
  if (x1.ndim() != 1)
    fail("searchsorted: the sorted array must be a vector, not of shape {}", to_string(x1.shape()));
  check_one_device("searchsorted", x1.device(), x2.device());
  const DType type = result_type(x1.dtype(), x2.dtype());
  if (is_complex(type)) fail<TypeError>("searchsorted: not defined for {}", to_string(type));
  const Array sorted = options.sorter ? sorted_by(x1, *options.sorter) : x1;
  return primitives::search_sorted(converted_to(type, sorted), converted_to(type, x2),
                                   options.side == SearchSide::right);
}

Array searchsorted(const Array& x1, const Scalar& x2, const SearchOptions& options) {
  return searchsorted(x1, comparable_number(x1, x2), options);
}

Array isin(const Array& x1, const Array& x2, const IsinOptions& options) {
  check_one_device("isin", x1.device(), x2.device());
  if (x2.size() == 0) return full(x1.shape(), options.invert, DType::bool_, x1.device());
  const DType type = result_type(x1.dtype(), x2.dtype());
  if (is_integer(x1.dtype()) && is_integer(x2.dtype()) && !is_integer(type)) {
    // No type holds both uint64 and a signed type. Negative elements cannot match, and are left
    // out.
    const Array set = extract(x2 >= 0, converted_to(DType::uint64, x2));
    return (isin(converted_to(DType::uint64, x1), set) & (x1 >= 0)) != options.invert;
  }
  Array elements = converted_to(type, x1);
  Array set = converted_to(type, x2).reshape({-1});
  if (is_complex(type)) {
    // Each complex number is replaced by its index among the distinct ones, which can be searched
    // for.
    const Array classes = unique_inverse(concat({set, elements.reshape({-1})})).inverse_indices;
    elements = classes[Slice{set.size()}].reshape(elements.shape());
    set = classes[Slice{0, set.size()}];
  }
  set = sort(set);
  const Array nearest =
      take(set, primitives::search_sorted(set, elements, false), {.mode = IndexMode::clip});
  return (nearest == elements) != options.invert;
}

Array isin(const Array& x1, const Scalar& x2, const IsinOptions& options) {
  return isin(x1, comparable_number(x1, x2), options);
}

Array isin(const Scalar& x1, const Array& x2, const IsinOptions& options) {
  return isin(comparable_number(x2, x1), x2, options);
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) fail("nonzero: an array without axes has no coordinates; use flatnonzero");
  const Compaction chosen = Compaction::of_nonzero(x);
  const Dims strides = row_major_strides(x.shape());
  std::vector<Array> coordinates(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis)
    coordinates[axis] = chosen.coordinates(strides[axis], x.shape(axis));
  return coordinates;
}

Array flatnonzero(const Array& x) { return Compaction::of_nonzero(x).positions(); }

Expr count_nonzero(const Expr& x, const ReduceOptions& options) {
  return sum(astype(x, DType::bool_), {options.axis, options.keepdims});
}

Array extract(const Array& condition, const Array& x) {
  check_one_device("extract", condition.device(), x.device());
  if (condition.size() != x.size()) {
    fail<IndexError>("extract: the condition has shape {}, but the array has {}",
                     to_string(condition.shape()), to_string(x.shape()));
  }
  return Compaction::of_nonzero(condition).select(x);
}

Array compress(const Array& condition, const Array& x, const AlongOptions& options) {
  check_one_device("compress", condition.device(), x.device());
  const Array source = options.axis ? x : x.reshape({-1});
  const int axis = checked_axis("compress", options.axis.value_or(0), source.ndim());
  if (condition.shape() != Dims{source.shape(axis)}) {
    fail<IndexError>("compress: the condition has shape {}, but the axis has length {}",
                     to_string(condition.shape()), source.shape(axis));
  }
  if (source.ndim() == 1) return extract(condition, source);
  return primitives::gather(source, flatnonzero(condition), axis);
}

Array repeat(const Array& x, i64 repeats, const AlongOptions& options) {
  if (repeats < 0) fail("repeat: the count is {}, but it must not be negative", repeats);
  const Array source = options.axis ? x : x.reshape({-1});
  const int axis = checked_axis("repeat", options.axis.value_or(0), source.ndim());
  Dims spread = source.shape();
  spread.insert(axis + 1, repeats);
  check_shape("repeat", spread, size_of(x.dtype()));
  Dims shape = source.shape();
  shape[axis] *= repeats;
  return copy(broadcast_to(expand_dims(source, axis + 1), spread)).reshape(shape);
}

Array repeat(const Array& x, const Array& repeats, const AlongOptions& options) {
  check_one_device("repeat", x.device(), repeats.device());
  if (is_floating(repeats.dtype()) && repeats.size() > 0)
    fail<TypeError>("repeat: the counts must be integers, not {}", to_string(repeats.dtype()));
  const Array source = options.axis ? x : x.reshape({-1});
  const int axis = checked_axis("repeat", options.axis.value_or(0), source.ndim());
  const i64 length = source.shape(axis);
  if (repeats.ndim() > 1 || (repeats.size() != 1 && repeats.size() != length)) {
    fail("repeat: the counts have shape {}, but the axis has length {}", to_string(repeats.shape()),
         length);
  }
  if (length == 0) return copy(source);
  const Array counts = broadcast_to(repeats, {length});
  const Array ends = primitives::scan(counts, DType::int64);
  // Overflow cannot go unseen: if no count exceeds the limit, a running sum must pass the limit
  // before it can wrap around.
  const Expr given = astype(counts, DType::int64);
  const Expr is_wrong = any((given < 0) | (given > max_bytes) | (ends > max_bytes));
  const auto total = where(is_wrong, -1, ends[length - 1]).item<i64>();
  if (total < 0) fail("repeat: the counts must not be negative, nor add up to more than 2^56");
  const Array places = arange(0, total, 1, DType::int64, x.device());
  return primitives::gather(source, primitives::search_sorted(ends, places, true), axis);
}

}  // namespace sennit
