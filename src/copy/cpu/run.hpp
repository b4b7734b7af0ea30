// Copies on the CPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// Stores go around the caches if `traffic` outgrows them. That is the move's own, unless it is a
/// piece of a larger copy.
void run_on_cpu(const Move& move, i64 traffic);

}  // namespace sennit::copying
