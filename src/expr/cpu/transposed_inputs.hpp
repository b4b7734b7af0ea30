// An input that is contiguous along an outer axis would be read one cache line for each element.
// The copy engine's transposition is several times as fast.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

/// Cuts a pass without reductions into tiles, copies each tile's transposed inputs into the pass's
/// own order, and calls `run` on the result. A pass with no such input is run as it is.
void untranspose_inputs(const Pass& pass, FunctionRef<void(const Pass&)> run);

}  // namespace sennit::expr::host
