// The loop around every method: measure the true residual, and correct x for it.
#pragma once

#include "solve/work.hpp"

namespace sennit::solving {

/// Solves for `work.b`, and leaves the best iterate in `work.x`. The result's `x` is left empty.
Solution refine(Work& work, const SolveOptions& options, const std::optional<Array>& x0);

}  // namespace sennit::solving
