// A stable sort by small integer keys, which also says where each key's elements start.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <vector>

#include "core/storage.hpp"

namespace sennit::primitives {

/// int32 if it holds values up to `largest`, otherwise int64.
constexpr DType index_type(i64 largest) {
  return largest <= std::numeric_limits<i32>::max() ? DType::int32 : DType::int64;
}

/// The `key_bits` of a sort of integers below `limit`.
constexpr int bits_below(i64 limit) {
  return static_cast<int>(std::bit_width(static_cast<u64>(std::max<i64>(limit - 1, 1))));
}

/// The offsets and the order have the `index_type` of the number of keys.
struct Buckets {
  /// Where each bucket starts, and where the last one ends.
  Array offsets;
  /// Where each element was. There is none if the keys were in order already.
  std::optional<Array> order;
  /// In the new order. Without an order, they are the very arrays that were given.
  std::vector<Array> payloads;
};

/// The keys are a vector of int32 or int64 in [0, count), in a type that holds `count`. Each
/// payload is a vector as long as they are. It waits for a GPU, to learn whether they are in order.
Buckets sort_into_buckets(const Array& keys, i64 count, const std::vector<Array>& payloads = {});

/// The offsets for such keys that are in order. It does not wait for a GPU.
Array bucket_offsets(const Array& sorted_keys, i64 count);

}  // namespace sennit::primitives
