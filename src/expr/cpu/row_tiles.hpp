// Runs a chain of passes over the same rows on one tile of rows after another, so that the rows and
// the values between the passes stay in the cache.
#pragma once

#include "expr/schedule.hpp"

namespace sennit::expr::host {

struct TiledStep {
  TiledStep(const Pass& whole, const Program& refolding) : pass(whole), refold(refolding) {}

  /// Over the chain's shape, or that with length 1 along the rows. It is not simplified.
  Pass pass;
  const Program& refold;
  /// The slot of each operand that lives only within the chain, and has no memory; else `none`.
  std::array<int, max_operands> local_slots{};
  /// Its slot is a local one.
  Guard guard;
};

/// A tile's shape, for a chain that starts with this pass. Nothing if tiles would not pay.
std::optional<Dims> choose_tile(const Pass& first, const Dims& kept);

void run_in_tiles(std::span<const TiledStep> steps, const Dims& shape, const Dims& tile);

/// Nothing uses a skipped fallback's values, so one zero serves for all of them.
void read_zero(Pass& pass, int operand);

}  // namespace sennit::expr::host
