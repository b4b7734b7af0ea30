// Choosing the axes that a permutation's tiles span.
#include "copy/cpu/paths.hpp"

namespace sennit::copying {
namespace {

constexpr i64 longest_cell = 512;

/// A group of axes that is contiguous in the source or in the output. `grow` adds the next one.
struct Run {
  const Dims& strides;
  Dims& axes;
  i64 bytes;

  bool grow(const Move& move, u32& taken) {
    for (int axis = 0; axis < move.rank(); ++axis) {
      if ((taken >> axis & 1) != 0 || std::abs(strides[axis]) != bytes) continue;
      taken |= 1U << axis;
      axes.push_back(axis);
      bytes *= move.shape[axis];
      return true;
    }
    return false;
  }
};

}  // namespace

std::optional<CpuTiles> plan_cpu_tiles(const Move& move) {
  const int inner = move.inner();
  if (inner == 0 || move.padded != 0 || move.out.strides[inner] != move.out_size())
    return std::nullopt;
  CpuTiles tiles;
  u32 taken = 0;
  if (move.src.strides[inner] == move.src_size()) {
    tiles.cell = move.shape[inner];
    taken = 1U << inner;
    if (tiles.cell * std::max(move.src_size(), move.out_size()) > longest_cell) return std::nullopt;
  }
  Run out{move.out.strides, tiles.out_axes, tiles.cell * move.out_size()};
  Run src{move.src.strides, tiles.src_axes, tiles.cell * move.src_size()};
  if (!out.grow(move, taken) || !src.grow(move, taken)) return std::nullopt;
  // An axis that could extend both runs goes to the shorter. Short output runs cost more, since
  // they leave partial cache lines.
  constexpr i64 long_enough = 16 * KiB;
  for (bool grew = true; grew;) {
    Run& first = out.bytes <= 2 * src.bytes ? out : src;
    Run& second = &first == &out ? src : out;
    grew = (first.bytes < long_enough && first.grow(move, taken)) ||
           (second.bytes < long_enough && second.grow(move, taken));
  }
  for (const i64 axis : reversed(memory_order(move.src.strides))) {
    if ((taken >> axis & 1) == 0) tiles.other_axes.push_back(axis);
  }
  return tiles;
}

}  // namespace sennit::copying
