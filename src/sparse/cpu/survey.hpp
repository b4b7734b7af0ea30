// What the CPU's plain products learn about a structure, in one pass, the first time they see it.
#pragma once

#include <vector>

#include "cpu/addresses.hpp"
#include "sparse/division.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Rows of equal length, whose columns are each one more than in the row before, as in a stencil.
/// Rows and entries are counted from the block's start.
struct StencilRun {
  u16 first_row;
  u16 rows;
  u16 first_entry;
  u16 length;
};

struct BlockSurvey {
  /// The range from the block's lowest column to just past its highest.
  Range columns;
  /// The cache to prefetch a large `x` into, or none if the processor will foresee the reads.
  cpu::Cache x_into;
  std::vector<StencilRun> runs;
};

struct Survey {
  Survey(const Structure& structure, const Partition& blocks);

  const Partition& partition;
  /// What was found in each block.
  std::vector<BlockSurvey> findings;
};

}  // namespace sennit::sparse
