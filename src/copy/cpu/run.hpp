// Copies on the CPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// Stores bypass the caches if `traffic` outgrows them. Pass the move's own traffic, or that of the
/// whole copy if the move is only a piece.
void run_on_cpu(const Move& move, i64 traffic);

}  // namespace sennit::copying
