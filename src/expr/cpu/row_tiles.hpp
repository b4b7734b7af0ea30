// Runs a chain of passes over the same rows on one tile of rows after another, so that the rows and
// the values between the passes stay in the cache.
#pragma once

#include "expr/schedule.hpp"

namespace sennit::expr::host {

struct TiledStep {
  TiledStep(const Pass& whole, const Program& refolding) : pass(whole), refold(refolding) {}

  /// The pass is not simplified. It has the chain's shape, or that with length 1 along the rows.
  Pass pass;
  const Program& refold;
  /// An operand that lives only within the chain has no memory yet, and has its slot here. The
  /// others have `none`.
  std::array<int, max_operands> local_slots{};
  /// The guard lets a tile skip this step. Its slot, if it has one, is local to the chain.
  Guard guard;
};

/// Returns a tile's shape for a chain that starts with this pass, or nothing if tiles don't pay.
std::optional<Dims> choose_tile(const Pass& first, const Dims& kept);

void run_in_tiles(std::span<const TiledStep> steps, const Dims& shape, const Dims& tile);

/// Makes an operand read a constant zero. It stands in for a skipped fallback, whose values are
/// never used.
void read_zero(Pass& pass, int operand);

}  // namespace sennit::expr::host
