#include "expr/window.hpp"

#include <algorithm>

namespace sennit::expr {
namespace {

Dims coordinates_of(i64 position, const Dims& lengths) {
  Dims coordinates = lengths;
  for (int axis = lengths.size() - 1; axis >= 0; --axis) {
    coordinates[axis] = position % lengths[axis];
    position /= lengths[axis];
  }
  return coordinates;
}

}  // namespace

Window::Window(const Dims& whole, const Array& view)
    : whole_(whole),
      shape_(view.shape()),
      strides_(view.strides()),
      offset_(view.byte_offset() / size_of(view.dtype())) {}

// A step along an axis of the window must change the operand's coordinates by the same amounts
// everywhere. It does if taking all of the steps never carries a coordinate out of its range.
std::optional<Window::Layout> Window::locate(const Dims& lengths, const Dims& strides) const {
  Layout layout{0, Dims::filled(shape_.size(), 0)};
  if (size() == 0) return layout;
  const Dims first = coordinates_of(offset_, lengths);
  Dims lowest = first;
  Dims highest = first;
  for (int along = 0; along < shape_.size(); ++along) {
    if (shape_[along] == 1) continue;
    const Dims second = coordinates_of(offset_ + strides_[along], lengths);
    for (int axis = 0; axis < lengths.size(); ++axis) {
      const i64 step = second[axis] - first[axis];
      if (std::abs(step) > lengths[axis] / (shape_[along] - 1)) return std::nullopt;
      (step < 0 ? lowest : highest)[axis] += step * (shape_[along] - 1);
      layout.strides[along] += step * strides[axis];
    }
  }
  for (int axis = 0; axis < lengths.size(); ++axis) {
    if (lowest[axis] < 0 || highest[axis] >= lengths[axis]) return std::nullopt;
    layout.offset += first[axis] * strides[axis];
  }
  return layout;
}

bool Window::merges_axes() const { return !locate(whole_, row_major_strides(whole_)); }

std::optional<Array> Window::onto(const Array& operand) const {
  const Dims given = *broadcast_strides(operand.shape(), operand.strides(), whole_);
  // Axes that are adjacent in memory become one, so that a step may carry from one to the next.
  Dims lengths;
  Dims strides;
  for (int axis = 0; axis < whole_.size(); ++axis) {
    if (whole_[axis] == 1) continue;
    if (strides.empty() || strides.back() != given[axis] * whole_[axis]) {
      lengths.push_back(1);
      strides.push_back(0);
    }
    lengths[lengths.size() - 1] *= whole_[axis];
    strides[strides.size() - 1] = given[axis];
  }
  const std::optional<Layout> layout = locate(lengths, strides);
  if (!layout) return std::nullopt;
  return restride(operand, operand.dtype(), shape_, layout->strides,
                  layout->offset * size_of(operand.dtype()));
}

bool operator<(const Window& a, const Window& b) {
  if (a.offset_ != b.offset_) return a.offset_ < b.offset_;
  for (const Dims Window::*part : {&Window::whole_, &Window::shape_, &Window::strides_}) {
    if (a.*part != b.*part) return std::ranges::lexicographical_compare(a.*part, b.*part);
  }
  return false;
}

}  // namespace sennit::expr
