// Views by NumPy's basic indexing.
#include <algorithm>

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit {
namespace {

struct Selection {
  i64 first;
  i64 count;
  i64 step;
};

Selection select(const Slice& slice, i64 length) {
  if (slice.step == 0) fail("index: a slice's step cannot be zero");
  // A longer step selects the same elements, and could overflow a stride.
  const i64 step = std::clamp(slice.step, -length - 1, length + 1);
  const i64 lowest = step > 0 ? 0 : -1;
  const i64 highest = lowest + length;
  const auto resolve = [&](const std::optional<i64>& end, i64 otherwise) {
    return end ? std::clamp(*end < 0 ? *end + length : *end, lowest, highest) : otherwise;
  };
  const i64 start = resolve(slice.start, step > 0 ? lowest : highest);
  const i64 stop = resolve(slice.stop, step > 0 ? highest : lowest);
  const i64 count = step > 0 ? ceil_div(stop - start, step) : ceil_div(start - stop, -step);
  if (count <= 0) return {0, 0, 1};
  return {start, count, count == 1 ? 1 : step};
}

template <class Alternative>
int count_of(std::span<const Index> indices) {
  return static_cast<int>(std::ranges::count_if(
      indices, [](const Index& index) { return std::holds_alternative<Alternative>(index); }));
}

}  // namespace

Array Array::operator[](std::span<const Index> indices) const {
  const int named = count_of<i64>(indices) + count_of<Slice>(indices);
  if (named > ndim()) fail<IndexError>("index: {} indices for shape {}", named, to_string(shape_));
  if (count_of<Ellipsis>(indices) > 1) fail<IndexError>("index: only one ellipsis is allowed");

  Dims shape;
  Dims strides;
  i64 shift = 0;
  int axis = 0;
  const auto keep = [&](const Selection& selection) {
    shape.push_back(selection.count);
    strides.push_back(selection.step * strides_[axis]);
    shift += selection.first * strides_[axis++];
  };
  const auto keep_whole = [&](int count) {
    for (; count > 0; --count) keep({0, shape_[axis], 1});
  };
  for (const Index& index : indices) {
    if (const auto* position = std::get_if<i64>(&index)) {
      const i64 length = shape_[axis];
      if (*position < -length || *position >= length) {
        fail<IndexError>("index: {} is outside axis {}, of length {}", *position, axis, length);
      }
      shift += modulo(*position, length) * strides_[axis++];
    } else if (const auto* range = std::get_if<Slice>(&index)) {
      keep(select(*range, shape_[axis]));
    } else if (std::holds_alternative<Ellipsis>(index)) {
      keep_whole(ndim() - named);
    } else {
      shape.push_back(1);
      strides.push_back(0);
    }
  }
  keep_whole(ndim() - axis);
  return restride(*this, dtype_, shape, strides, size() == 0 ? 0 : shift * size_of(dtype_));
}

Array Array::slice(int axis, const Slice& range) const {
  axis = checked_axis("slice", axis, ndim());
  const Selection selection = select(range, shape_[axis]);
  Array view = *this;
  view.shape_[axis] = selection.count;
  view.strides_[axis] *= selection.step;
  if (size() > 0) view.byte_offset_ += selection.first * strides_[axis] * size_of(dtype_);
  return view;
}

}  // namespace sennit
