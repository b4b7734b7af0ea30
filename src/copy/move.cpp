#include "copy/move.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/storage.hpp"

namespace sennit::copying {
namespace {

using index_t = i64;
#define FUNCTION inline
#include "copy/pad_index.h"
#undef FUNCTION

void drop_source(Move& move) {
  move.has_source = false;
  move.padded = 0;
  move.conversion = {move.conversion.to, move.conversion.to};
  move.src = {0, Dims::filled(move.rank(), 0)};
}

/// Unpads an axis if it needs no index mapping, and otherwise makes its output stride positive.
void normalize_padded_axis(Move& move, int axis) {
  i64& before = move.padding.before[axis];
  const i64 extent = move.shape[axis];
  const i64 length = move.length[axis];
  const bool inside = before <= 0 && extent - before <= length;
  const bool outside = before >= extent || -before >= length;
  if (outside && move.padding.mode == PadMode::constant) return drop_source(move);
  if (inside || extent == 1) {
    move.src.offset += move.src_position(axis, 0) * move.src.strides[axis];
    move.padded &= ~(1U << axis);
  } else if (move.out.strides[axis] < 0) {
    move.out.offset += (extent - 1) * move.out.strides[axis];
    move.src.offset += (length - 1) * move.src.strides[axis];
    move.out.strides[axis] *= -1;
    move.src.strides[axis] *= -1;
    before = extent - before - length;
  }
}

void simplify(Move& move) {
  for (int axis = 0; axis < move.rank(); ++axis) {
    if (move.is_padded(axis)) normalize_padded_axis(move, axis);
  }
  const std::array operands{&move.out, &move.src};
  const Dims origins = sennit::simplify(move.shape, operands, move.padded);
  if (move.padded != 0) {
    u32 padded = 0;
    for (int axis = 0; axis < move.rank(); ++axis)
      padded |= (move.padded >> origins[axis] & 1) << axis;
    move.padded = padded;
    move.padding.before = permuted(move.padding.before, origins);
    move.length = permuted(move.length, origins);
  }
  if (move.shape.empty()) {
    move.shape = {1};
    move.out.strides = {move.out_size()};
    move.src.strides = {move.src_size()};
  }
}

Placement addresses_of(const Array& array) {
  Placement placement = placement_of(array);
  placement.offset = address_of(array);
  return placement;
}

}  // namespace

i64 Move::src_position(int axis, i64 position) const {
  if (!is_padded(axis)) return position;
  const i64 i = position - padding.before[axis];
  if (i >= 0 && i < length[axis]) return i;
  return pad_index(i, length[axis], static_cast<int>(padding.mode), true);
}

bool Move::pads_far() const {
  if (padding.mode == PadMode::constant || padding.mode == PadMode::edge) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    const i64 after = shape[axis] - before(axis) - src_length(axis);
    if (std::max(before(axis), after) >= src_length(axis)) return true;
  }
  return false;
}

int Move::fastest_src_axis() const {
  int fastest = inner();
  if (src.strides[fastest] == 0) return fastest;
  for (int axis = inner() - 1; axis >= 0; --axis) {
    const i64 step = std::abs(src.strides[axis]);
    if (step != 0 && step < std::abs(src.strides[fastest])) fastest = axis;
  }
  return fastest;
}

Move make_move(const Array& src, const Array& out, double scale, const Padding* padding) {
  Move move;
  move.conversion = {src.dtype(), out.dtype(), scale};
  move.shape = out.shape();
  move.out = addresses_of(out);
  move.src = addresses_of(src);
  move.readable = byte_span(src.shape(), move.src, move.src_size());
  if (padding != nullptr) {
    move.padding = *padding;
    move.length = src.shape();
    move.padded = static_cast<u32>((u64{1} << move.rank()) - 1);
  }
  simplify(move);
  return move;
}

Move make_fill(const Array& out, const cpu::Element& fill) {
  Move move;
  move.conversion = {out.dtype(), out.dtype()};
  move.shape = out.shape();
  move.out = addresses_of(out);
  move.padding.fill = fill;
  drop_source(move);
  simplify(move);
  return move;
}

void read_upwards(Move& move, int axis) {
  if (move.src.strides[axis] >= 0) return;
  for (Placement* side : {&move.src, &move.out}) {
    side->offset += (move.shape[axis] - 1) * side->strides[axis];
    side->strides[axis] *= -1;
  }
}

Move part_of(Move move, int axis, Range range) {
  move.shape[axis] = range.size();
  move.out.offset += range.begin * move.out.strides[axis];
  if (move.is_padded(axis)) {
    move.padding.before[axis] -= range.begin;
  } else {
    move.src.offset += range.begin * move.src.strides[axis];
  }
  simplify(move);
  return move;
}

void for_each_region(const Move& move, FunctionRef<void(const Move&)> visit) {
  if (move.padded == 0) return visit(move);
  const int axis = std::countr_zero(move.padded);
  const i64 extent = move.shape[axis];
  const Range inside{std::clamp<i64>(move.before(axis), 0, extent),
                     std::clamp<i64>(move.before(axis) + move.length[axis], 0, extent)};
  if (inside.size() > 0) for_each_region(part_of(move, axis, inside), visit);
  for (const Range border : {Range{0, inside.begin}, Range{inside.end, extent}}) {
    if (border.size() > 0) visit(part_of(move, axis, border));
  }
}

bool gains_from_regions(const Move& move) {
  if (move.padded == 0) return false;
  const int inner = move.inner();
  const i64 row_bytes = move.src_length(inner) * move.out_size();
  // Borders narrower than a few cache lines would cost a second visit to the interior's lines.
  constexpr i64 least_bordered_row = 128;
  // Shorter rows gain from merging with the next axis, which its border prevents.
  constexpr i64 long_row = 512;
  if (move.is_padded(inner))
    return move.fastest_src_axis() != inner && row_bytes >= least_bordered_row;
  return move.fastest_src_axis() != inner || row_bytes < long_row;
}

std::string to_string(const Move& move) {
  using sennit::to_string;
  const std::string out = fmt::format("{} {}, byte strides {}", to_string(move.conversion.to),
                                      to_string(move.shape), to_string(move.out.strides));
  if (!move.has_source) return "fill " + out;
  return fmt::format("{} {} from {}, byte strides {}", move.padded != 0 ? "pad" : "copy", out,
                     to_string(move.conversion.from), to_string(move.src.strides));
}

}  // namespace sennit::copying
