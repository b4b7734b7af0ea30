// What the CPU's plain products learn of a structure, in one pass, the first time that they see it.
#pragma once

#include <vector>

#include "cpu/addresses.hpp"
#include "sparse/division.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Rows of one length, whose columns are each one more than the row before's, as a stencil's are.
/// Rows and entries are counted in the block.
struct StencilRun {
  u16 first_row;
  u16 rows;
  u16 first_entry;
  u16 length;
};

struct BlockSurvey {
  /// From the lowest column to just past the highest.
  Range columns;
  /// Where to prefetch `x` if it is large, unless the processor will foresee the reads.
  cpu::Cache x_into;
  std::vector<StencilRun> runs;
};

struct Survey {
  Survey(const Structure& structure, const Partition& blocks);

  const Partition& partition;
  /// One for each block.
  std::vector<BlockSurvey> findings;
};

}  // namespace sennit::sparse
