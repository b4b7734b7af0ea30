#include "copy/shapes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit::copying {

PadWidth width_of(const std::vector<PadWidth>& widths, int axis) {
  return widths[widths.size() == 1 ? 0 : static_cast<std::size_t>(axis)];
}

Dims padded_shape(const Dims& source, const std::vector<PadWidth>& widths, PadMode mode) {
  if (widths.size() != 1 && std::ssize(widths) != source.size()) {
    fail("pad: {} widths for shape {}; give one for each axis or one for all", widths.size(),
         to_string(source));
  }
  Dims shape = source;
  for (int axis = 0; axis < source.size(); ++axis) {
    const auto [before, after] = width_of(widths, axis);
    if (std::min(before, after) < 0 || std::max(before, after) > max_bytes) {
      fail("pad: widths ({}, {}) of axis {} must lie between 0 and 2^56", before, after, axis);
    }
    if (shape[axis] == 0 && before + after > 0 && mode != PadMode::constant) {
      fail("pad: axis {} is empty, and only the constant mode can extend it", axis);
    }
    shape[axis] += before + after;
  }
  check_shape("pad", shape, 1);
  return shape;
}

Dims total_shifts(const Dims& shape, const Dims& shifts, const Dims& axes) {
  if (shifts.size() != 1 && shifts.size() != axes.size())
    fail("roll: shifts {} do not match axes {}", to_string(shifts), to_string(axes));
  Dims totals = Dims::filled(shape.size(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis("roll", axes[i], shape.size());
    const i64 length = std::max<i64>(shape[axis], 1);
    totals[axis] = (totals[axis] + shifts[shifts.size() == 1 ? 0 : i] % length + length) % length;
  }
  return totals;
}

Joined joined_kind(std::string_view operation, const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) fail("{}: there must be one array at least", operation);
  const Array& first = arrays.front();
  std::vector<DType> types(arrays.size());
  std::ranges::transform(arrays, types.begin(), &Array::dtype);
  Joined joined{checked_axis(operation, axis, first.ndim()), first.shape(), result_type(types)};
  joined.shape[joined.axis] = 0;
  for (const Array& array : arrays) {
    Dims expected = first.shape();
    if (array.ndim() == first.ndim()) expected[joined.axis] = array.shape(joined.axis);
    if (array.shape() != expected) {
      fail("{}: shapes {} and {} differ outside axis {}", operation, to_string(first.shape()),
           to_string(array.shape()), joined.axis);
    }
    if (array.device() != first.device()) {
      fail("{}: the arrays are on {} and {}", operation, to_string(first.device()),
           to_string(array.device()));
    }
    joined.shape[joined.axis] += array.shape(joined.axis);
    check_shape(operation, joined.shape, size_of(joined.type));
  }
  return joined;
}

}  // namespace sennit::copying
