// The three ways in which the CPU copies. Each gathers source elements into output order, in a
// small buffer unless they already are, and hands them to a Writer.
#pragma once

#include <optional>
#include <vector>

#include "copy/cpu/kernels.hpp"
#include "copy/move.hpp"
#include "cpu/host.hpp"

namespace sennit::copying {

/// Copies row by row. This path can do any move.
void copy_rows(const Move& move, bool streaming);

/// Byte shuffles that gather a few short rows at a time.
struct Shuffle {
  i64 rows;
  std::vector<ShuffleStep> steps;
};

std::optional<Shuffle> plan_shuffle(const Move& move);
void copy_short_rows(const Move& move, const Shuffle& shuffle, bool streaming);

/// A transposition of cells between two groups of axes, each listed innermost first.
struct CpuTiles {
  /// The elements in a cell: the innermost axis's length if it is contiguous on both sides, else 1.
  i64 cell = 1;
  /// These axes are contiguous in the source.
  Dims src_axes;
  /// These axes are contiguous in the output.
  Dims out_axes;
  Dims other_axes;
};

std::optional<CpuTiles> plan_cpu_tiles(const Move& move);
void copy_tiles(const Move& move, const CpuTiles& tiles, bool streaming);

}  // namespace sennit::copying
