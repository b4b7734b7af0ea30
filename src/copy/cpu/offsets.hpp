// Tables of where a tile's rows and columns start.
#pragma once

#include "copy/cpu/cursor.hpp"

namespace sennit::copying {

inline Dims without_first(Dims axes) {
  axes.erase(0);
  return axes;
}

/// A table of byte offsets for a range of positions in a group of axes. After `cover(range)`, the
/// range's position i is at `base + at[i]`.
template <i64 capacity>
class Offsets {
 public:
  Offsets(const Move& move, const Dims& axes, bool of_source)
      : move_(move), axes_(axes), of_source_(of_source) {}

  void cover(Range range) {
    const i64 length = move_.shape[axes_[0]];
    const i64 stride = (of_source_ ? move_.src : move_.out).strides[axes_[0]];
    // Ranges that start at the same place in the innermost axes can reuse the same table.
    i64 period = length;
    for (int i = 1; period < range.size(); ++i) period *= move_.shape[axes_[i]];
    const i64 place = range.begin % period;
    const i64 skipped =
        place + range.size() > period ? 0 : range.begin - (period > length ? place : 0);
    base = offset_at(Cursor(move_, axes_, skipped));
    range = {range.begin - skipped, range.end - skipped};
    if (range.begin == covered_.begin && range.end <= covered_.end) return;
    covered_ = range;
    Cursor cursor(move_, without_first(axes_), range.begin / length);
    for (i64 i = 0, position = range.begin % length; i < range.size();
         position = 0, cursor.advance()) {
      const i64 count = std::min(length - position, range.size() - i);
      const i64 first = offset_at(cursor) + position * stride;
      for (i64 k = 0; k < count; ++k) at[i + k] = first + k * stride;
      i += count;
    }
  }

  i64 base = 0;
  i64 at[capacity];

 private:
  i64 offset_at(const Cursor& cursor) const { return of_source_ ? cursor.src() : cursor.out(); }

  const Move& move_;
  const Dims& axes_;
  bool of_source_;
  Range covered_;
};

}  // namespace sennit::copying
