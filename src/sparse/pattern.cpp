#include "sparse/pattern.hpp"

#include <atomic>

namespace sennit::sparse {

Identity::Identity() {
  static std::atomic<u64> made = 0;
  number = ++made;
}

Pattern::Pattern(const Structure& structure, const Identity& identity)
    : Structure(structure), identity(identity) {
  if (identity.is_canonical) is_canonical_ = true;
}

std::shared_ptr<Pattern> Pattern::of_canonical(const Structure& structure, Identity identity) {
  identity.is_canonical = true;
  return std::make_shared<Pattern>(structure, identity);
}

const Partition& Pattern::partition(i64 capacity) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = partitions_.find(capacity); known != partitions_.end()) {
    return known->second;
  }
  const Division division = divide_rows(indptr, capacity);
  return partitions_.try_emplace(capacity, division.blocks, division, device()).first->second;
}

const Pattern::Derived& Pattern::transposed() {
  const std::scoped_lock lock(mutex_);
  if (!transposed_) {
    const auto by_column = primitives::sort_into_buckets(indices, columns, {expand_rows(*this)});
    // The sort is stable, so the new rows are sorted, and have duplicates only if these do.
    Identity turned;
    turned.is_canonical = is_canonical_.value_or(false);
    const Structure structure{by_column.offsets, by_column.payloads[0], rows()};
    transposed_ = {std::make_shared<Pattern>(structure, turned), {entries(), by_column.order}};
  }
  return *transposed_;
}

bool Pattern::is_canonical() {
  const std::scoped_lock lock(mutex_);
  if (!is_canonical_) is_canonical_ = sparse::is_canonical(*this);
  return *is_canonical_;
}

const Pattern::Derived& Pattern::canonical() {
  const std::scoped_lock lock(mutex_);
  if (!canonical_) {
    const Assembled assembled = assemble(*this);
    canonical_ = {of_canonical(assembled.structure), assembled.assembly};
  }
  return *canonical_;
}

}  // namespace sennit::sparse
