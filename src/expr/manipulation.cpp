// roll, tile, tril, triu and diff.
#include "sennit/manipulation.hpp"

#include "copy/shapes.hpp"
#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using namespace expr;

/// Each rolled axis doubles the number of blocks to copy, so axes beyond this many take another
/// pass.
constexpr std::size_t most_axes_rolled_at_once = 3;

struct Rotation {
  int axis;
  /// The shift is positive, and less than the axis's length.
  i64 shift;
};

void roll_into(const Array& x, const Array& out, std::span<const Rotation> rotations) {
  if (rotations.empty()) {
    copy(x, out);
    return;
  }
  const auto [axis, shift] = rotations.front();
  roll_into(x.slice(axis, {0, -shift}), out.slice(axis, {shift}), rotations.subspan(1));
  roll_into(x.slice(axis, {-shift}), out.slice(axis, {0, shift}), rotations.subspan(1));
}

Array rolled(const Array& x, std::span<const Rotation> rotations) {
  const std::size_t now = std::min(rotations.size(), most_axes_rolled_at_once);
  const Array out = empty_like(x);
  roll_into(x, out, rotations.first(now));
  return now == rotations.size() ? out : rolled(out, rotations.subspan(now));
}

/// Returns, for each element of the last two axes, its column minus its row.
Expr diagonal_numbers(std::string_view name, const Dims& shape) {
  if (shape.size() < 2) fail("{}: shape {} has under two axes", name, to_string(shape));
  return positions({shape.back()}, {1}) - positions({shape[shape.size() - 2], 1}, {1, 0});
}

}  // namespace

Array roll(const Array& x, const Dims& shift, const RollOptions& options) {
  if (!options.axis.chosen) return roll(x.reshape({-1}), shift, {.axis = 0}).reshape(x.shape());
  const Dims totals = copying::total_shifts(x.shape(), shift, *options.axis.chosen);
  std::vector<Rotation> rotations;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (totals[axis] != 0) rotations.push_back({axis, totals[axis]});
  }
  return rolled(x, rotations);
}

// This is one copy, from a view in which an axis of stride 0 precedes each axis that repeats.
Array tile(const Array& x, const Dims& repetitions) {
  Dims counts = repetitions;
  Array whole = x;
  while (counts.size() < whole.ndim()) counts.insert(0, 1);
  while (whole.ndim() < counts.size()) whole = expand_dims(whole, 0);
  Dims shape = whole.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (counts[axis] < 0 || __builtin_mul_overflow(shape[axis], counts[axis], &shape[axis]))
      fail("tile: cannot repeat shape {} by {}", to_string(x.shape()), to_string(repetitions));
  }
  Array out = empty(shape, x.dtype(), x.device());
  if (out.size() == 0) return out;
  Dims split_shape;
  Dims split_strides;
  const auto add_axis = [&](i64 length, i64 stride) {
    if (length == 1) return;
    split_shape.push_back(length);
    split_strides.push_back(stride);
  };
  for (int axis = 0; axis < shape.size(); ++axis) {
    add_axis(counts[axis], 0);
    add_axis(whole.shape(axis), whole.strides()[axis]);
  }
  copy(restride(x, x.dtype(), split_shape, split_strides), out.reshape(split_shape));
  return out;
}

// The zero is written as `false`, the only number that never promotes the array's type.
Expr tril(const Expr& x, const TriangleOptions& options) {
  return where(diagonal_numbers("tril", x.shape()) <= options.k, x, false);
}

Expr triu(const Expr& x, const TriangleOptions& options) {
  return where(diagonal_numbers("triu", x.shape()) >= options.k, x, false);
}

Expr diff(const Expr& x, const DiffOptions& options) {
  const int axis = checked_axis("diff", options.axis, x.ndim());
  if (options.n < 0) fail("diff: the order cannot be {}", options.n);
  Expr result = x;
  const auto part = [&](const Slice& range) {
    return viewed(result, [&](const Array& array) { return array.slice(axis, range); });
  };
  if (options.n >= x.shape()[axis]) return part({0, 0});
  for (i64 order = 0; order < options.n; ++order) {
    result = (x.dtype() == DType::bool_ ? not_equal : subtract)(part({1}), part({0, -1}));
  }
  return result;
}

}  // namespace sennit
