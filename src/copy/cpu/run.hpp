// Copies on the CPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

void run_on_cpu(const Move& move);

}  // namespace sennit::copying
