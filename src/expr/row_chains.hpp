// Finding runs of passes that reduce along the same axes and use the results, as a softmax does.
#pragma once

#include "expr/listing.hpp"

namespace sennit::expr {

/// A group is the tasks that share one pass.
using Group = std::vector<const Task*>;

/// Each group is one step. The listing's slots must already have their first and last steps, as
/// indices into `groups`.
std::vector<RowChain> find_row_chains(const Listing& listing, std::span<const Group> groups);

/// Takes the strides of an array that has one element for each row, and returns them on the axes of
/// `kept`. The two shapes differ only in axes of length 1.
Dims strides_for_rows(const Dims& shape, const Dims& strides, const Dims& kept);

}  // namespace sennit::expr
