// Writing at indices. The same call gives the same bits, whatever the number of threads.
#pragma once

#include "primitives/gather.hpp"

namespace sennit::primitives {

struct ScatterOptions {
  /// The axis may not be negative.
  int axis = 0;
  /// With `replace`, the last of equal indices wins. Complex numbers have no `min` or `max`.
  Reduce reduce = Reduce::replace;
  /// Only `raise` waits for a GPU.
  IndexMode mode = IndexMode::drop;
  /// A promise that no two indices refer to the same place, which lets `replace` take a single
  /// pass.
  bool distinct = false;
};

/// Writes `values` where `gather` would read. They broadcast to that shape, and have the target's
/// type unless they are combined. The target overlaps neither them nor the indices. Returns false,
/// having written nothing, if the mode does not allow some index.
bool scatter(const Array& target, const Array& indices, const Array& values,
             const ScatterOptions& options = {});

}  // namespace sennit::primitives
