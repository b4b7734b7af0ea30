// Reducing runs of equal keys. Segmented reductions are built on it, and so are scatters on a GPU.
#pragma once

#include "primitives/segments.hpp"

namespace sennit::primitives {

/// Values that are grouped along their first axis into runs, each for one position of a target.
struct Runs {
  Array values;
  /// If it is given, the runs are of `values[order]`.
  std::optional<Array> order;
  /// A contiguous vector of int32 or int64. It holds either each value's position, in ascending
  /// order, or the offset at which each position's run starts. Positions outside the target are
  /// skipped.
  Array keys;
  bool keys_are_offsets;
};

/// Reduces each run. A result replaces its element of the target if the keys are offsets, and is
/// otherwise combined with it. The target's other axes are those of the values.
void reduce_runs_on_gpu(const Runs& runs, const Array& target, Reduce reduce);

/// The CPU's form takes only offsets. The values and results are contiguous, have a combining type,
/// and have the axes (outer, reduced, inner). An empty run gives `empty_result`.
void reduce_runs_on_cpu(const Runs& runs, const Array& out, Reduce reduce,
                        const Scalar& empty_result);

}  // namespace sennit::primitives
