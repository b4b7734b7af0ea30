// Copies on the CPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// A piece of a transfer is not streamed: the link reads and writes it through the cache.
void run_on_cpu(const Move& move, bool may_stream = true);

}  // namespace sennit::copying
