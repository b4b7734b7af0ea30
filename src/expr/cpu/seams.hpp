// Pads, rolls and joins gather their values at computed positions. Away from the seams where they
// wrap around or change source, those positions advance evenly, and a plain load reads the same.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

/// Whether a pass over this shape is large enough to cut, and has long rows even without borders.
bool can_gain_from_seams(const Dims& shape);

/// Cuts a pass without reductions at its seams, and calls `run` for each part. In the large parts,
/// gathers have become loads. A pass that would gain nothing is run whole.
void split_at_seams(const Pass& pass, FunctionRef<void(const Pass&)> run);

}  // namespace sennit::expr::host
