// A move is a copy on one device, reduced to the layouts of its two sides. The planners of every
// back end start from it.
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
  /// The constant border's value, in the output's type.
  cpu::Element fill{};
};

struct Move {
  Conversion conversion;
  /// The output's shape.
  Dims shape;
  /// Offsets are addresses in the storage's space, so planners can see their alignment.
  Placement out;
  Placement src;
  /// The source bytes that a wide load may touch.
  Range readable;
  /// False if the whole output is the fill value.
  bool has_source = true;
  /// Whether the source is worth prefetching however small it is, as a tile of a large array is.
  bool has_cold_source = false;

  /// Bit i is set if axis i has a border. `padding.before` and `length` are valid only for those.
  u32 padded = 0;
  Padding padding;
  // The source's length along each axis.
  Dims length;

  int rank() const { return shape.size(); }
  int inner() const { return rank() - 1; }
  i64 src_size() const { return size_of(conversion.from); }
  i64 out_size() const { return size_of(conversion.to); }
  /// Returns the bytes that are read and written.
  i64 traffic() const { return product(shape) * (src_size() + out_size()); }

  bool is_padded(int axis) const { return (padded >> axis & 1) != 0; }
  i64 before(int axis) const { return is_padded(axis) ? padding.before[axis] : 0; }
  i64 src_length(int axis) const { return is_padded(axis) ? length[axis] : shape[axis]; }
  /// Returns the source position that an output position reads, or -1 for the fill value.
  i64 src_position(int axis, i64 position) const;
  /// Whether a border is wider than one reflection or repeat of the source.
  bool pads_far() const;
  /// Returns the axis with the smallest source stride, other than 0. If the innermost axis is
  /// broadcast, it returns that one.
  int fastest_src_axis() const;
};

/// Describes a copy as a move. The arrays must not be empty, and must have the same shape or, with
/// padding, the same rank. The move is simplified: it has at least one axis, and its output strides
/// are positive and decreasing.
Move make_move(const Array& src, const Array& out, double scale, const Padding* padding = nullptr);
Move make_fill(const Array& out, const cpu::Element& fill);

/// Reverses an axis on both sides, if that makes the source's stride positive.
void read_upwards(Move& move, int axis);

/// Returns the part of a move in which one axis is limited to a range. The part is simplified.
Move part_of(Move move, int axis, Range range);

/// Splits a padded move into regions: the interior, if there is one, and then the borders as slabs.
void for_each_region(const Move& move, FunctionRef<void(const Move&)> visit);

/// Whether a padded move runs faster as separate regions, because its interior then has longer rows
/// or is a transposition.
bool gains_from_regions(const Move& move);

std::string to_string(const Move& move);

}  // namespace sennit::copying
