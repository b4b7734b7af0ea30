// take and put.
#include "sennit/selection.hpp"

#include <limits>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "expr/schedule.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit {
namespace {

using namespace expr;

/// Checked indices along one axis of an array.
struct Selection {
  Selection(std::string_view name, const Array& x, const Array& indices,
            const SelectOptions& options) {
    if (!options.axis && x.ndim() != 1)
      fail("{}: shape {} is not a vector, so an axis must be given", name, to_string(x.shape()));
    if (!is_integer(indices.dtype()) && indices.size() > 0)
      fail<TypeError>("{}: indices must be integers, not {}", name, to_string(indices.dtype()));
    if (indices.device() != x.device()) {
      fail("{}: the array is on {}, but the indices are on {}", name, to_string(x.device()),
           to_string(indices.device()));
    }
    axis = checked_axis(name, options.axis.value_or(0), x.ndim());
    length = x.shape(axis);
    // An index past int64 is out of range, not negative.
    const Expr given =
        astype(indices.dtype() == DType::uint64 ? minimum(indices, max_bytes) : Expr(indices),
               DType::int64);
    inside = (given >= -length) & (given < length);
    const bool raises =
        options.mode == IndexMode::raise || (length == 0 && options.mode == IndexMode::clip);
    if (raises && !all(inside).item<bool>()) {
      const auto first = argmin(inside).item<i64>();
      const Array bad = indices.reshape({-1})[first];
      fail<IndexError>("{}: index {}, at position {}, is outside axis {} of length {}", name,
                       bad.dtype() == DType::uint64 ? std::to_string(bad.item<u64>())
                                                    : std::to_string(bad.item<i64>()),
                       first, axis, length);
    }
    if (options.mode != IndexMode::drop) inside = true;
    index = clip(where(given < 0, given + length, given), 0, length - 1);

    Dims shape = x.shape();
    Dims strides = x.strides();
    stride = strides[axis] * size_of(x.dtype());
    shape.erase(axis);
    strides.erase(axis);
    for (const i64 extent : reversed(indices.shape())) {
      shape.insert(axis, extent);
      strides.insert(axis, 0);
    }
    start = restride(x, x.dtype(), shape, strides);
    inner_axes = x.ndim() - 1 - axis;
  }

  /// Something of the indices' shape, lined up with `start`.
  Expr aligned(const Expr& x) const {
    Dims shape = x.shape();
    for (int i = 0; i < inner_axes; ++i) shape.push_back(1);
    return reshaped(x, shape);
  }

  int axis;
  int inner_axes;
  i64 length;
  /// In bytes.
  i64 stride;
  /// What every index would select if it were 0.
  Array start;
  /// From 0 to `length - 1`.
  Expr index = 0;
  Expr inside = true;
};

void scatter(const Expr& values, const Array& start, const Expr& bytes, const Expr& wanted,
             Action action) {
  Schedule({{values, start.shape(), start.dtype(), action, where(wanted, bytes, skipped_place)}})
      .run({.out = {&start, 1}});
}

/// Whether each index is the last of its value.
Expr is_last(const Selection& selection, const Array& indices) {
  if (indices.size() > std::numeric_limits<i32>::max())
    fail("put: there may be at most 2^31 - 1 indices");
  const Array table = empty({selection.length}, DType::int32, indices.device());
  const Array slot =
      restride(table, DType::int32, indices.shape(), Dims::filled(indices.ndim(), 0));
  const Expr place = selection.index * sizeof(i32);
  const Expr turn = positions(indices.shape(), row_major_strides(indices.shape()));
  copy(-1, table);
  scatter(turn, slot, place, selection.inside, Action::scatter_maximum);
  return gathered(slot, place) == turn;
}

Array take_into(const Array& x, const Array& indices, const Array* out,
                const SelectOptions& options) {
  const Selection from("take", out != nullptr && may_overlap(x, *out) ? copy(x) : x, indices,
                       options);
  const Dims& shape = from.start.shape();
  if (out != nullptr && out->shape() != shape) {
    fail("take: the result has shape {}, but the output has {}", to_string(shape),
         to_string(out->shape()));
  }
  Expr taken = from.length == 0 ? astype(0, x.dtype())
                                : gathered(from.start, from.aligned(from.index * from.stride));
  if (options.mode == IndexMode::drop) taken = where(from.aligned(from.inside), taken, false);
  return copy(taken, out != nullptr ? *out : empty(shape, x.dtype(), x.device()));
}

}  // namespace

Array take(const Array& x, const Array& indices, const SelectOptions& options) {
  return take_into(x, indices, nullptr, options);
}

Array take(const Array& x, const Array& indices, const Output& out, const SelectOptions& options) {
  return take_into(x, indices, &out, options);
}

void put(const Output& x, const Array& given, const Expr& values, const SelectOptions& options) {
  check_output("put", x);
  const Array indices = may_overlap(given, x) ? copy(given) : given;
  const Selection selection("put", x, indices, options);
  bool overlaps = false;
  Schedule({{values, selection.start.shape(), x.dtype()}})
      .for_each_fixed([&](const Array& operand) {
        if (operand.device() != x.device())
          fail("put: the array is on {}, but the values are on {}", to_string(x.device()),
               to_string(operand.device()));
        overlaps = overlaps || may_overlap(operand, x);
      });
  if (selection.length == 0 || selection.start.size() == 0) return;
  scatter(overlaps ? Expr(Array(values)) : values, selection.start,
          selection.aligned(selection.index * selection.stride),
          selection.aligned(is_last(selection, indices)), Action::scatter);
}

}  // namespace sennit
