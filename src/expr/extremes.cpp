#include "expr/extremes.hpp"

#include <cmath>
#include <limits>

#include "expr/gathers.hpp"
#include "expr/moments.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit::expr {
namespace {

/// The low half of an int64 can number this many places.
constexpr i64 packed_places = i64{1} << 32;

/// Maps real values of up to 32 bits to int32 keys, so that the least key belongs to a NaN if there
/// is one, and otherwise to the extreme that `op` looks for.
Expr rank_toward(Op op, const Expr& x) {
  constexpr i32 sign_bit = std::numeric_limits<i32>::min();
  Expr rank = promoted(x, working_type(x.dtype()));
  if (is_floating(x.dtype())) {
    const Expr bits = reinterpreted(abs(rank), DType::int32);
    return where(isnan(rank), sign_bit,
                 where(op == Op::minimum ? rank < 0 : rank > 0, -bits, bits));
  }
  if (x.dtype() == DType::uint32) rank = reinterpreted(rank, DType::int32) ^ sign_bit;
  return op == Op::minimum ? rank : ~rank;
}

/// Each element's row-major position among the reduced axes.
Expr places_among(const Dims& shape, const Dims& result_shape) {
  Dims strides = shape;
  i64 stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis)
    strides[axis] = result_shape[axis] == 1 ? std::exchange(stride, stride * shape[axis]) : 0;
  return positions(shape, strides);
}

/// Finds the extreme value in one pass, and its first place in a second.
Expr by_comparing(const Expr& x, Op op, const Dims& result_shape) {
  const Expr is_found = (x == folded(x, op, result_shape)) | isnan(x);
  const Expr places = places_among(x.shape(), result_shape);
  return folded(where(is_found, places, folded_count(x.shape(), result_shape)), Op::minimum,
                result_shape);
}

/// Returns a view of `x` with one row for each result, if `x` is an array in memory whose layout
/// allows that.
std::optional<Array> as_rows(const Expr& x, const Dims& result_shape) {
  const Node& node = *x.value().real;
  const Stage* stage = stage_read_by(node);
  if (node.op != Op::load || node.array->dtype() != x.dtype() ||
      (stage != nullptr && stage->is_optional))
    return std::nullopt;
  Dims order;
  Dims shape;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if ((result_shape[axis] == 1) != is_reduced) continue;
      order.push_back(axis);
      if (!is_reduced) shape.push_back(x.shape()[axis]);
    }
  }
  shape.push_back(folded_count(x.shape(), result_shape));
  const Array array = broadcast_to(*node.array, x.shape()).permute(order);
  const std::optional<Dims> strides = reshaped_strides(array.shape(), array.strides(), shape);
  if (!strides || shape.size() == max_rank) return std::nullopt;
  return restride(array, array.dtype(), shape, *strides);
}

/// Cuts each row into windows and finds each window's extreme. Only the first window that holds the
/// row's extreme is then read again, to find its place. The windows overlap a little, so that all
/// have the same length.
Expr by_windows(const Expr& x, const Array& rows, Op op) {
  const auto reading = [&](const Array& view) {
    return with_operands_changed(x, view.shape(), [&](Node& load) { load.array = view; });
  };
  const int last = rows.ndim() - 1;
  const i64 length = rows.shape(last);
  constexpr i64 shortest_window = 32;
  constexpr i64 steps_tried = 64;
  const i64 least_step = std::max<i64>(static_cast<i64>(std::sqrt(length)) / 2, shortest_window);
  // The overlap is the remainder of the length, so the step with the least remainder is chosen.
  i64 step = least_step;
  for (i64 other = least_step; other < least_step + steps_tried; ++other) {
    if (length % other < length % step) step = other;
  }
  const auto with_last = [&](Dims dims, std::initializer_list<i64> more) {
    dims.erase(last);
    for (const i64 each : more) dims.push_back(each);
    return dims;
  };
  const i64 windows = length / step;
  const i64 width = step + length % step;
  const i64 stride = rows.strides()[last];
  const Array all = restride(rows, rows.dtype(), with_last(rows.shape(), {windows, width}),
                             with_last(rows.strides(), {step * stride, stride}));
  const Expr extremes = folded(reading(all), op, with_last(rows.shape(), {windows, 1}));
  const Dims one_each = with_last(rows.shape(), {1});
  const Expr start =
      by_comparing(reshaped(extremes, with_last(rows.shape(), {windows})), op, one_each) * step;

  const Dims shape = with_last(rows.shape(), {width});
  Dims own_axes;
  for (int axis = 0; axis <= last; ++axis) own_axes.push_back(axis < last ? axis : none);
  const Expr chosen =
      gathered(reading(rows), shape, own_axes, {{last, start + coordinates(shape, last)}});
  return start + by_comparing(chosen, op, one_each);
}

/// Whether an element's key and its place fit together in an int64.
bool fits_with_place(const Expr& x, const Dims& result_shape) {
  return size_of(x.dtype()) <= 4 && folded_count(x.shape(), result_shape) <= packed_places;
}

/// Returns the rows of `x` if `by_windows` is the fastest way. It is where comparing would read `x`
/// twice. It also is on the CPU's long rows of adjacent elements, since a CPU finds extremes as
/// fast as it reads, but computes each element's place more slowly.
std::optional<Array> rows_for_windows(const Expr& x, const Dims& result_shape) {
  constexpr i64 least_cpu_length = 2048;
  constexpr i64 least_cpu_elements = i64{1} << 16;
  if (!fits_with_place(x, result_shape) && would_be_read_again(x, result_shape))
    return as_rows(x, result_shape);
  if (is_for_gpu(x) || folded_count(x.shape(), result_shape) < least_cpu_length ||
      product(x.shape()) < least_cpu_elements)
    return std::nullopt;
  const std::optional<Array> rows = as_rows(x, result_shape);
  return rows && rows->strides().back() == 1 ? rows : std::nullopt;
}

}  // namespace

Expr first_extreme(const Expr& x, Op op, const Dims& result_shape) {
  if (const std::optional<Array> rows = rows_for_windows(x, result_shape))
    return reshaped(by_windows(x, *rows, op), result_shape);
  if (!fits_with_place(x, result_shape)) return by_comparing(x, op, result_shape);
  // The key goes in the high half of an int64 and the place in the low half, so that a single
  // minimum finds the first extreme.
  const Expr both = promoted(rank_toward(op, x), DType::int64) * packed_places +
                    places_among(x.shape(), result_shape);
  return folded(both, Op::minimum, result_shape) & (packed_places - 1);
}

}  // namespace sennit::expr
