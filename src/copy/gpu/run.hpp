// Copies on one GPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// The arrays are those that the move was made from.
void run_on_gpu(const Move& move, const Array& src, const Array& out);

}  // namespace sennit::copying
