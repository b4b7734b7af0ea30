// take, pad, roll and concat for expressions. Each reads its operand at computed positions, so that
// it fuses with the operations around it.
#include "expr/gathers.hpp"

#include "array/indexing/checks.hpp"
#include "copy/shapes.hpp"
#include "core/fail.hpp"
#include "expr/calls.hpp"
#include "primitives/gather.hpp"
#include "sennit/lazy.hpp"
#include "sennit/sennit.hpp"

namespace sennit::lazy {
namespace {

using expr::AxisPositions;
using expr::none;

/// A fused concat reads every part for every element of the result, so it pays only for a few.
constexpr std::size_t most_fused_parts = 4;

bool is_empty(const Expr& x) { return product(x.shape()) == 0; }

/// Returns a dummy array of `x`'s shape and type, for eager functions' checks. It is never read.
Array dummy_like(const Expr& x) { return expr::zeros_for_trial(x.shape(), x.dtype(), Device()); }

/// Gathers from `x` along the axes in `read`. The result keeps all of `x`'s axes.
Expr read_along(const Expr& x, const Dims& shape, const std::vector<AxisPositions>& read) {
  if (read.empty()) return x;
  Dims own_axes = shape;
  for (int axis = 0; axis < shape.size(); ++axis)
    own_axes[axis] = x.shape()[axis] == 1 ? none : axis;
  for (const AxisPositions& each : read) own_axes[each.axis] = none;
  return expr::gathered(x, shape, own_axes, read);
}

/// Checks the indices' type. In the mode `raise` it returns a copy of them, made by a call that
/// checks their range, so that no gather can run before the check.
Expr checked_indices(std::string_view operation, const Expr& indices, int axis, i64 length,
                     IndexMode mode) {
  if (!is_integer(indices.dtype()))
    fail<TypeError>("{}: indices must be integers, not {}", operation, to_string(indices.dtype()));
  if (mode != IndexMode::raise) return indices;
  const auto check = [=](std::span<const Array> given) {
    indexing::check_inside(operation, given[0], axis, length);
    return copy(given[0]);
  };
  return expr::called(operation, check, {indices}, {indices.dtype(), indices.shape()}, true);
}

Expr zero_outside(const Expr& taken, const primitives::ResolvedIndices& indices, IndexMode mode) {
  return mode == IndexMode::drop ? where(indices.is_inside, taken, false) : taken;
}

/// Maps a padded position to the one that it reads, in an axis of this length (see pad_index.h).
/// `is_wide` says that the padding is as long as the axis, and so may wrap more than once.
Expr padding_source(const Expr& position, i64 length, PadMode mode, bool is_wide) {
  if (mode == PadMode::constant || mode == PadMode::edge || length == 1)
    return clip(position, 0, length - 1);
  const i64 period =
      mode == PadMode::wrap ? length : 2 * length - (mode == PadMode::reflect ? 2 : 0);
  const Expr i = is_wide ? remainder(position, period) : position;
  if (mode == PadMode::wrap) return where(i < 0, i + length, where(i < length, i, i - length));
  const i64 repeats_edge = mode == PadMode::symmetric ? 1 : 0;
  return where(i < 0, -repeats_edge - i, where(i < length, i, period - repeats_edge - i));
}

}  // namespace

Expr take(const Expr& x, const Expr& indices, const SelectOptions& options) {
  expr::device_of("take", {x, indices});
  if (is_empty(x) || is_empty(indices) || options.reduce != Reduce::replace ||
      (!options.axis && x.ndim() != 1))
    return expr::called_after_trial(
        "take", [=](auto in) { return sennit::take(in[0], in[1], options); }, {x, indices});
  const int axis = checked_axis("take", options.axis.value_or(0), x.ndim());
  Dims shape;
  Dims own_axes;
  for (int own = 0; own < x.ndim(); ++own) {
    for (const i64 length : own == axis ? indices.shape() : Dims{x.shape()[own]}) {
      shape.push_back(length);
      own_axes.push_back(own == axis ? none : own);
    }
  }
  Dims aligned = indices.shape();
  for (int later = axis + 1; later < x.ndim(); ++later) aligned.push_back(1);
  const i64 length = x.shape()[axis];
  const primitives::ResolvedIndices resolved(
      checked_indices("take", indices, axis, length, options.mode).reshape(aligned), length);
  return zero_outside(expr::gathered(x, shape, own_axes, {{axis, resolved.position}}), resolved,
                      options.mode);
}

Expr take_along_axis(const Expr& x, const Expr& indices, const TakeAlongOptions& options) {
  constexpr std::string_view name = "take_along_axis";
  expr::device_of(name, {x, indices});
  if (is_empty(x) || is_empty(indices))
    return expr::called_after_trial(
        name, [=](auto in) { return sennit::take_along_axis(in[0], in[1], options); },
        {x, indices});
  const int axis = checked_axis(name, options.axis, x.ndim());
  const Dims shape = indexing::shape_along_axis(x.shape(), indices.shape(), axis);
  const i64 length = x.shape()[axis];
  const primitives::ResolvedIndices resolved(
      checked_indices(name, indices, axis, length, options.mode), length);
  return zero_outside(read_along(x, shape, {{axis, resolved.position}}), resolved, options.mode);
}

Expr pad(const Expr& x, const std::vector<PadWidth>& widths, const PadOptions& options) {
  // A conversion or a scale rounds by the rules of a copy, so a copy does those.
  if (is_empty(x) || options.dtype || options.scale != 1)
    return expr::called_after_trial(
        "pad", [=](auto in) { return sennit::pad(in[0], widths, options); }, {x});
  const Dims shape = copying::padded_shape(x.shape(), widths, options.mode);
  std::vector<AxisPositions> read;
  std::optional<Expr> is_inside;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = copying::width_of(widths, axis);
    if (before + after == 0) continue;
    const i64 length = x.shape()[axis];
    const Expr position = expr::coordinates(shape, axis) - before;
    read.push_back(
        {axis, padding_source(position, length, options.mode, std::max(before, after) >= length)});
    const Expr is_own = position == read.back().positions;
    is_inside = is_inside ? *is_inside & is_own : is_own;
  }
  Expr repeated = read_along(x, shape, read);
  if (options.mode != PadMode::constant || !is_inside) return repeated;
  return where(*is_inside, repeated, astype(options.value, x.dtype()));
}

Expr roll(const Expr& x, const Dims& shift, const RollOptions& options) {
  if (!options.axis.chosen)
    return lazy::roll(x.reshape({-1}), shift, {.axis = 0}).reshape(x.shape());
  const Dims totals = copying::total_shifts(x.shape(), shift, *options.axis.chosen);
  std::vector<AxisPositions> read;
  for (int axis = 0; axis < x.ndim() && !is_empty(x); ++axis) {
    if (totals[axis] == 0) continue;
    const Expr position = expr::coordinates(x.shape(), axis) - totals[axis];
    read.push_back({axis, where(position < 0, position + x.shape()[axis], position)});
  }
  return read_along(x, x.shape(), read);
}

Expr concat(const std::vector<Expr>& parts, const JoinOptions& options) {
  std::vector<Array> dummies(parts.size());
  std::ranges::transform(parts, dummies.begin(), dummy_like);
  const auto [axis, shape, type] = copying::joined_kind("concat", dummies, options.axis);
  expr::device_of("concat", parts);
  if (parts.size() > most_fused_parts || std::ranges::any_of(parts, is_empty)) {
    const auto join = [=](std::span<const Array> in) {
      return sennit::concat({in.begin(), in.end()}, options);
    };
    return expr::called("concat", join, parts, {type, shape});
  }
  const Expr position = expr::coordinates(shape, axis);
  std::optional<Expr> result;
  i64 start = 0;
  for (const Expr& part : parts) {
    const i64 length = part.shape()[axis];
    const Expr own = length == 1
                         ? part
                         : read_along(part, shape, {{axis, clip(position - start, 0, length - 1)}});
    const Expr typed = expr::promoted(own, type);
    result = result ? where(position < start, *result, typed) : typed;
    start += length;
  }
  return *result;
}

Expr stack(const std::vector<Expr>& parts, const JoinOptions& options) {
  std::vector<Expr> expanded;
  for (const Expr& part : parts) {
    if (part.shape() != parts[0].shape())
      fail("stack: shapes {} and {} differ", to_string(parts[0].shape()), to_string(part.shape()));
    checked_axis("stack", options.axis, part.ndim() + 1);
    expanded.push_back(
        expr::viewed(part, [&](const Array& x) { return expand_dims(x, options.axis); }));
  }
  return lazy::concat(expanded, options);
}

}  // namespace sennit::lazy
