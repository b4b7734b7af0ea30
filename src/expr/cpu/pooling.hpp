// A pooling folds a few elements along each of several axes. As a reduction, it would have blocks
// of only one row of windows, so it is run as a formula of each window's elements instead.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

/// Returns false, and does nothing, if the pass is not a large pooling with small windows.
bool run_as_pooling(const Pass& pass);

}  // namespace sennit::expr::host
