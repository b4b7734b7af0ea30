#include "primitives/buckets.hpp"

#include "primitives/gather.hpp"
#include "primitives/ordered_jobs.hpp"
#include "primitives/search.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit::primitives {
namespace {

bool are_in_order(const Array& keys) {
  return all(keys[Slice{0, -1}] <= keys[Slice{1}]).item<bool>();
}

}  // namespace

Array bucket_offsets(const Array& sorted_keys, i64 count) {
  const Array keys = arange(0, count + 1, 1, sorted_keys.dtype(), sorted_keys.device());
  return astype(search_sorted(sorted_keys, keys, false), index_type(sorted_keys.size()));
}

Buckets sort_into_buckets(const Array& keys, i64 count, const std::vector<Array>& payloads) {
  if (keys.size() == 0) return {zeros({count + 1}, DType::int32, keys.device()), {}, payloads};
  if (on_cpu(keys)) return sort_into_buckets_on_cpu(dense(keys), count, payloads);
  // Unsorted keys usually show it in the first few, which saves a pass over them all.
  constexpr i64 prefix_length = 4096;
  if ((keys.size() <= prefix_length || are_in_order(keys[Slice{0, prefix_length}])) &&
      are_in_order(keys))
    return {bucket_offsets(keys, count), {}, payloads};

  const SortedPairs sorted =
      sort_with_positions(keys, {.key_bits = bits_below(count)}, index_type(keys.size()));
  Buckets buckets{bucket_offsets(sorted.keys, count), sorted.values, {}};
  for (const Array& payload : payloads) buckets.payloads.push_back(gather(payload, sorted.values));
  return buckets;
}

}  // namespace sennit::primitives
