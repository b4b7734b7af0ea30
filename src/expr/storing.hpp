// Choosing which intermediate values are stored, and which are computed where they are needed.
#pragma once

#include "expr/schedule.hpp"

namespace sennit::expr {

/// Rewrites the goals so that no view is pending. A costly value that several passes or several
/// views need becomes a stage. Any other view moves down to the operands. The time and the size of
/// the result are proportional to the graph's size. Returns a load of each stage, earliest first.
std::vector<NodePtr> store_costly_values(std::vector<Goal>& goals, bool for_cpu);

}  // namespace sennit::expr
