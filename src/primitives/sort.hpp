// Stable sorts along an axis, of keys of any type. None of them waits for a GPU.
#pragma once

#include "core/storage.hpp"

namespace sennit::primitives {

struct SortOrder {
  /// Negative axes count from the end.
  int axis = -1;
  bool descending = false;
  /// A promise that the keys are integers in [0, 2^key_bits), which saves launches on a GPU.
  int key_bits = 64;
};

/// Sorted keys, and the values that moved with them. Both are row-major, with the keys' shape.
struct SortedPairs {
  Array keys;
  Array values;
};

Array sort_keys(const Array& keys, const SortOrder& order = {});

/// `values` has the keys' shape and device, and any type.
SortedPairs sort_pairs(const Array& keys, const Array& values, const SortOrder& order = {});

/// Sorts the keys. The result's values are their old positions along the axis, as int32 or int64.
SortedPairs sort_with_positions(const Array& keys, const SortOrder& order = {},
                                DType position_type = DType::int64);

/// Gives only those positions, without the sorted keys.
Array sorted_positions(const Array& keys, const SortOrder& order = {},
                       DType position_type = DType::int64);

}  // namespace sennit::primitives
