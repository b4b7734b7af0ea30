// A copy on one device, as layouts alone. Planners on every back end start from this.
#pragma once

#include <string>

#include "core/conversion.hpp"
#include "core/function_ref.hpp"
#include "core/layout.hpp"
#include "cpu/convert.hpp"
#include "sennit/copy.hpp"

namespace sennit::copying {

/// Where the source sits in the output, and what surrounds it.
struct Padding {
  /// For each axis, the output position of the source's first element.
  Dims before;
  PadMode mode = PadMode::constant;
  /// In the output's type.
  cpu::Element fill{};
};

struct Move {
  Conversion conversion;
  /// The output's.
  Dims shape;
  /// Offsets are addresses in the storage's space, so planners can see their alignment.
  Placement out;
  Placement src;
  /// The source bytes that a wide load may touch.
  Range readable;
  /// False if the whole output is the fill value.
  bool has_source = true;

  /// A bit for each axis that has a border. `padding.before` and `length` count only for those.
  u32 padded = 0;
  Padding padding;
  Dims length;

  int rank() const { return shape.size(); }
  int inner() const { return rank() - 1; }
  i64 src_size() const { return size_of(conversion.from); }
  i64 out_size() const { return size_of(conversion.to); }
  /// Read and written.
  i64 traffic() const { return product(shape) * (src_size() + out_size()); }

  bool is_padded(int axis) const { return (padded >> axis & 1) != 0; }
  i64 before(int axis) const { return is_padded(axis) ? padding.before[axis] : 0; }
  i64 src_length(int axis) const { return is_padded(axis) ? length[axis] : shape[axis]; }
  /// The source position that an output position shows, or -1 for the fill value.
  i64 src_position(int axis, i64 position) const;
  /// Whether a border is wider than one reflection or repeat of the source.
  bool pads_far() const;
  /// The axis along which the source is nearest to contiguous, broadcast axes aside.
  int fastest_src_axis() const;
};

/// For non-empty arrays of one shape or, with padding, of one rank. The result is simplified: it
/// has one axis at least, and the output's strides are positive and falling.
Move make_move(const Array& src, const Array& out, double scale, const Padding* padding = nullptr);
Move make_fill(const Array& out, const cpu::Element& fill);

/// Walks an axis so that the source's stride is positive, at the cost of the output's.
void read_upwards(Move& move, int axis);

/// The part of a move in which one axis is limited to a range, simplified.
Move part_of(Move move, int axis, Range range);

/// The part without borders, if there is one, then the borders as slabs.
void for_each_region(const Move& move, FunctionRef<void(const Move&)> visit);

/// Whether a padded move runs faster as those regions: its interior has longer rows or is a
/// transposition.
bool gains_from_regions(const Move& move);

std::string to_string(const Move& move);

}  // namespace sennit::copying
