// Copies on one GPU.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// Launches the kernels for a move. `src` and `out` must be the arrays that it was made from.
void run_on_gpu(const Move& move, const Array& src, const Array& out);

}  // namespace sennit::copying
