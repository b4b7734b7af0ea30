#include "sparse/pattern.hpp"

#include "sparse/indices.hpp"

namespace sennit::sparse {

const Partition& Pattern::partition(i64 capacity) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = partitions_.find(capacity); known != partitions_.end()) {
    return known->second;
  }
  const Division division = divide_rows(indptr.to(Device()), capacity);
  return partitions_.try_emplace(capacity, division.blocks, division, indptr.device())
      .first->second;
}

Pattern& Pattern::transposed() {
  const std::scoped_lock lock(mutex_);
  if (!transposed_) {
    const Device device = indptr.device();
    const Buckets by_column = sort_into_buckets(indices.to(Device()), columns);
    const Array row_indices = gather(expand_rows(indptr.to(Device())), by_column.order);
    transposed_ = std::make_unique<Pattern>(by_column.starts.to(device), row_indices.to(device),
                                            rows(), moved_to(by_column.order, device));
  }
  return *transposed_;
}

}  // namespace sennit::sparse
