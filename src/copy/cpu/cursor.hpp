// Walking over some of a move's axes.
#pragma once

#include "copy/move.hpp"
#include "cpu/addresses.hpp"

namespace sennit::copying {

using cpu::at_address;

/// Returns the axes from `last` down to 0.
inline Dims axes_down_from(int last) {
  Dims axes;
  for (int axis = last; axis >= 0; --axis) axes.push_back(axis);
  return axes;
}

/// An odometer over some axes, which are listed innermost first. It wraps round at the end.
class Cursor {
 public:
  Cursor(const Move& move, const Dims& axes, i64 index) : move_(move), axes_(axes) {
    for (const i64 axis : axes) {
      const i64 position = index == 0 ? 0 : index % move.shape[axis];
      if (index != 0) index /= move.shape[axis];
      position_.push_back(position);
      out_ += position * move.out.strides[axis];
      src_ += position * move.src.strides[axis];
      padded_ = padded_ || move.is_padded(static_cast<int>(axis));
    }
    if (padded_) map_source();
  }

  void advance() {
    for (int i = 0; i < axes_.size(); ++i) {
      const i64 axis = axes_[i];
      const i64 step = ++position_[i] < move_.shape[axis] ? 1 : 1 - move_.shape[axis];
      out_ += step * move_.out.strides[axis];
      src_ += step * move_.src.strides[axis];
      if (step == 1) break;
      position_[i] = 0;
    }
    if (padded_) map_source();
  }

  /// `out` and `src` are byte offsets from the move's first elements.
  i64 out() const { return out_; }
  i64 src() const { return src_; }
  /// Whether this is in a constant border, where `src` means nothing.
  bool in_border() const { return in_border_; }

 private:
  void map_source() {
    src_ = 0;
    in_border_ = false;
    for (int i = 0; i < axes_.size(); ++i) {
      const i64 position = move_.src_position(static_cast<int>(axes_[i]), position_[i]);
      in_border_ = in_border_ || position < 0;
      src_ += position * move_.src.strides[axes_[i]];
    }
  }

  const Move& move_;
  Dims axes_;
  Dims position_;
  i64 out_ = 0;
  i64 src_ = 0;
  bool padded_ = false;
  bool in_border_ = false;
};

}  // namespace sennit::copying
