// What the kernels over a walk share on the host.
#pragma once

#include "gpu/extent.hpp"
#include "gpu/gpu.hpp"
#include "primitives/indexed/walk.hpp"

namespace sennit::primitives {

using gpu::Extent;
#include "primitives/indexed/arguments.h"

/// The part of a variant that every such kernel has.
struct WalkVariant {
  DType index;
  Outside outside;
  u8 rank;
  u8 log_threads;
  bool wide_indices;

  gpu::Source source(std::string name) const;
};

/// `largest` is the greatest number that the kernel computes, beyond the walk's own offsets.
WalkVariant variant_of(const Walk& walk, Outside outside, i64 largest = 0);
/// The kernel's arguments for a walk of at most MOST_WALK_AXES axes, whose dense elements have this
/// size.
WalkArguments arguments_of(const Walk& walk, i64 dense_size);

/// A kernel's name for an integer type.
std::string integer_name(DType type);

}  // namespace sennit::primitives
