// The three ways in which the CPU copies. Each gathers source elements into output order, in a
// small buffer unless they already are, and hands them to a Writer.
#pragma once

#include <optional>
#include <vector>

#include "copy/cpu/kernels.hpp"
#include "copy/move.hpp"
#include "cpu/host.hpp"

namespace sennit::copying {

/// Row by row. It can do any move.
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
  /// The elements in a cell: the innermost axis if both sides share it, otherwise 1.
  i64 cell = 1;
  /// Contiguous in the source.
  Dims src_axes;
  /// Contiguous in the output.
  Dims out_axes;
  Dims other_axes;
};

std::optional<CpuTiles> plan_cpu_tiles(const Move& move);
void copy_tiles(const Move& move, const CpuTiles& tiles, bool streaming);

}  // namespace sennit::copying
