// Finding runs of passes that reduce along the same axes and use the results, as a softmax does.
#pragma once

#include "expr/listing.hpp"

namespace sennit::expr {

/// The tasks of one pass.
using Group = std::vector<const Task*>;

/// The listing's slots already know their first and last steps, which are the groups' places.
std::vector<RowChain> find_row_chains(const Listing& listing, std::span<const Group> groups);

/// Moves the strides of an array that has an element for each row onto the axes of `kept`.
Dims strides_for_rows(const Dims& shape, const Dims& strides, const Dims& kept);

}  // namespace sennit::expr
