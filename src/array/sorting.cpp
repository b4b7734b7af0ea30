// sort, argsort, top_k and median.
#include "sennit/sorting.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "primitives/key_order.hpp"
#include "primitives/ordered_jobs.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/selection.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

Array take_in_rows(const Array& matrix, const Array& columns) {
  return take_along_axis(matrix, columns, {.mode = IndexMode::clip});
}

/// Returns a key for each block (a run along the last axis). The keys order the blocks by their
/// leading elements, which are those that a sort would put first.
Array leading_keys(const Array& blocks, bool descending) {
  const DType type = blocks.dtype();
  if (!is_floating(type)) return descending ? max(blocks, {.axis = -1}) : min(blocks, {.axis = -1});
  // The keys are integers because a float's minimum would be NaN, which must come last.
  constexpr DType integers[] = {DType::int8, DType::int16, DType::int32, DType::int64};
  const primitives::KeyOrder order = primitives::key_order(type);
  const Expr bits = blocks.view(integers[std::countr_zero(static_cast<u64>(size_of(type)))]);
  const Expr magnitude = bits & static_cast<i64>(order.sign - 1);
  const auto infinity = static_cast<i64>(order.infinity);
  const Expr keys =
      where(magnitude > infinity, infinity + 1, where(bits < 0, -magnitude, magnitude));
  return descending ? max(keys, {.axis = -1}) : min(keys, {.axis = -1});
}

/// The first k elements of each row in sorted order. They must lie in the k blocks whose leading
/// elements come first, so only those are sorted. Blocks of about sqrt(length / k) elements leave
/// the least to sort.
TopKResult first_in_rows(const Array& rows, i64 k, bool descending) {
  // Below these sizes, the extra calls cost more than they save.
  constexpr i64 least_block = 4;
  constexpr i64 least_size = 1 << 17;
  const i64 length = rows.shape(1);
  const auto block = static_cast<i64>(std::bit_floor(static_cast<u64>(std::sqrt(2 * length / k))));
  if (block < least_block || rows.size() < least_size || is_complex(rows.dtype())) {
    const auto [keys, positions] =
        primitives::sort_with_positions(rows, {.descending = descending});
    return {keys.slice(1, {0, k}), positions.slice(1, {0, k})};
  }
  const i64 count = rows.shape(0);
  const i64 whole = round_down(length, block);
  const Array blocks = rows.slice(1, {0, whole}).reshape({count, -1, block});
  const Array leading = first_in_rows(leading_keys(blocks, descending), k, descending).indices;
  // The candidate blocks keep their order, so that ties go to the first. A partial last block is
  // always a candidate.
  const Array chosen = primitives::sort_keys(
      leading, {.key_bits = static_cast<int>(std::bit_width(static_cast<u64>(length / block)))});
  const Array columns = empty({count, k * block + length - whole}, DType::int64, rows.device());
  copy(expand_dims(chosen, 2) * block + arange(0, block, 1, DType::int64, rows.device()),
       columns.slice(1, {0, k * block}).reshape({count, k, block}));
  if (whole < length)
    copy(arange(whole, length, 1, DType::int64, rows.device()), columns.slice(1, {k * block}));
  const auto [values, places] = first_in_rows(take_in_rows(rows, columns), k, descending);
  return {values, take_in_rows(columns, places)};
}

}  // namespace

Array sort(const Array& x, const SortOptions& options) {
  return primitives::sort_keys(x, {options.axis, options.descending});
}

Array argsort(const Array& x, const SortOptions& options) {
  return primitives::sorted_positions(
      x, {checked_axis("argsort", options.axis, x.ndim()), options.descending});
}

TopKResult top_k(const Array& x, i64 k, const TopKOptions& options) {
  const int axis = checked_axis("top_k", options.axis, x.ndim());
  const i64 length = x.shape(axis);
  if (k < 0 || k > length)
    fail("top_k: k is {}, but it must lie between 0 and the axis's length, {}", k, length);
  const Array lines = moveaxis(x, axis, -1);
  const Dims shape = lines.slice(-1, {0, k}).shape();
  const auto finish = [&](const Array& rows) {
    // The result is copied, since a view would keep all the sorted candidates alive.
    return copy(moveaxis(rows.reshape(shape), -1, axis));
  };
  if (product(shape) == 0)
    return {finish(empty({0}, x.dtype(), x.device())),
            finish(empty({0}, DType::int64, x.device()))};
  const auto [values, indices] = first_in_rows(primitives::dense(lines).reshape({-1, length}), k,
                                               options.mode == TopKMode::largest);
  return {finish(values), finish(indices)};
}

Array median(const Array& x, const ReduceOptions& options) {
  if (is_complex(x.dtype())) fail<TypeError>("median: not defined for {}", to_string(x.dtype()));
  u64 reduced = options.axis.chosen ? 0 : ~u64{0};
  for (const i64 given : options.axis.chosen.value_or(Dims())) {
    const int axis = checked_axis("median", given, x.ndim());
    if ((reduced >> axis & 1) != 0) fail("median: axis {} is repeated", axis);
    reduced |= u64{1} << axis;
  }
  Dims order;
  Dims shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool is_kept = (reduced >> axis & 1) == 0;
    if (is_kept) order.push_back(axis);
    if (is_kept || options.keepdims) shape.push_back(is_kept ? x.shape(axis) : 1);
  }
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if ((reduced >> axis & 1) != 0) order.push_back(axis);
  }
  const DType type = is_floating(x.dtype()) ? x.dtype() : DType::float64;
  if (x.size() == 0) return full(shape, std::nan(""), type, x.device());

  const Array sorted = sort(x.permute(order).reshape({product(shape), -1}));
  const i64 length = sorted.shape(1);
  const auto column = [&](i64 i) { return astype(sorted[{ellipsis, i}], type); };
  const Expr low = column((length - 1) / 2);
  const Expr high = column(length / 2);
  // Halving first would lose the last bit of a subnormal, and adding first may overflow.
  const Expr middle = where(isinf(low + high), low / 2 + high / 2, (low + high) / 2);
  return Array(where(isnan(column(length - 1)), column(length - 1), middle)).reshape(shape);
}

}  // namespace sennit
