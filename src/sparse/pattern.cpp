#include "sparse/pattern.hpp"

#include <atomic>

#include "primitives/gather.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/reductions.hpp"
#include "sparse/cpu/kernels.hpp"
#include "sparse/cpu/survey.hpp"

namespace sennit::sparse {
namespace {

/// Whether each entry (i, j) in a sample has a mirror entry (j, i).
bool seems_symmetric(const Structure& a) {
  constexpr i64 samples = 256;
  if (a.rows() != a.columns || a.entries() == 0) return false;
  const Array places =
      arange(0, a.entries(), ceil_div(a.entries(), samples), a.indptr.dtype(), a.device());
  const Array rows = primitives::search_sorted(a.indptr[Slice{1}], places, true);
  return all(locate(a, primitives::gather(a.indices, places), rows) < a.entries()).item<bool>();
}

}  // namespace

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

const Survey& Pattern::survey() {
  const Partition& blocks = partition(plain_block_entries);
  const std::scoped_lock lock(mutex_);
  if (!survey_) survey_ = std::make_shared<Survey>(*this, blocks);
  return *survey_;
}

const Pattern::Derived& Pattern::transposed() {
  const std::scoped_lock lock(mutex_);
  if (transposed_) return *transposed_;
  // On a GPU, finding each entry's mirror takes half the time of a sort.
  if (!on_cpu(indptr) && seems_symmetric(*this) && has_rising_columns()) {
    const Array mirrors = locate(*this, indices, expand_rows(*this));
    if (all(mirrors < entries()).item<bool>()) {
      const Structure same{as_plain(indptr, index_type(entries())),
                           as_plain(indices, index_type(columns)), columns};
      transposed_ = {of_canonical(same), {entries(), as_plain(mirrors, index_type(entries()))}};
    }
  }
  if (!transposed_) {
    const auto by_column = primitives::sort_into_buckets(indices, columns, {expand_rows(*this)});
    // The sort is stable, so the transpose's rows are sorted, and have duplicates only if these do.
    Identity transposed_identity;
    transposed_identity.is_canonical = is_canonical_.value_or(false);
    const Structure structure{by_column.offsets, by_column.payloads[0], rows()};
    transposed_ = {std::make_shared<Pattern>(structure, transposed_identity),
                   {entries(), by_column.order}};
  }
  return *transposed_;
}

bool Pattern::is_canonical() {
  const std::scoped_lock lock(mutex_);
  return has_rising_columns();
}

bool Pattern::has_rising_columns() {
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
