// Reducing runs of equal keys on a GPU, which is under both segmented reductions and scatters.
#pragma once

#include "primitives/segments.hpp"

namespace sennit::primitives {

/// The values along the first axis, in runs that each belong to one position of a target.
struct Runs {
  Array values;
  /// If it is given, the runs are of `values[order]`.
  std::optional<Array> order;
  /// A contiguous vector of int32 or int64: each value's position in rising order, or the offsets
  /// at which the positions' runs start. Positions outside the target are skipped.
  Array keys;
  bool keys_are_offsets;
};

/// Reduces each run. A result replaces its element of the target if the keys are offsets, and is
/// otherwise combined with it. The target's other axes are those of the values.
void reduce_runs_on_gpu(const Runs& runs, const Array& target, Reduce reduce);

/// The same with offsets, for contiguous values and results of a combining type, whose axes are
/// outer, reduced and inner. Empty runs give `nothing`.
void reduce_runs_on_cpu(const Runs& runs, const Array& out, Reduce reduce, const Scalar& nothing);

}  // namespace sennit::primitives
