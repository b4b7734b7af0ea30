// A stable sort by small integer keys, which also says where each key's elements start.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <vector>

#include "core/storage.hpp"

namespace sennit::primitives {

/// Returns int32 if that holds values up to `largest`, and otherwise int64.
constexpr DType index_type(i64 largest) {
  return largest <= std::numeric_limits<i32>::max() ? DType::int32 : DType::int64;
}

/// The `key_bits` of a sort of integers below `limit`.
constexpr int bits_below(i64 limit) {
  return static_cast<int>(std::bit_width(static_cast<u64>(std::max<i64>(limit - 1, 1))));
}

/// The result of a bucket sort. `offsets` and `order` have the `index_type` of the number of keys.
struct Buckets {
  /// Where each bucket starts, and where the last one ends.
  Array offsets;
  /// The old position of each element. It is absent if the keys were already in order.
  std::optional<Array> order;
  /// The payloads in the new order. If there is no order, they are the arrays that were given.
  std::vector<Array> payloads;
};

/// The keys are a vector of int32 or int64 in [0, count), in a type that holds `count`. Each
/// payload is a vector of the same length. It waits for a GPU, to learn whether they are in order.
Buckets sort_into_buckets(const Array& keys, i64 count, const std::vector<Array>& payloads = {});

/// The buckets' offsets for keys that are already sorted. It does not wait for a GPU.
Array bucket_offsets(const Array& sorted_keys, i64 count);

}  // namespace sennit::primitives
