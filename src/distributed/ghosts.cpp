#include "distributed/ghosts.hpp"

#include <algorithm>

#include "primitives/buckets.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scatter.hpp"
#include "primitives/search.hpp"
#include "primitives/sort.hpp"
#include "sennit/sennit.hpp"

namespace sennit::distributed {
namespace {

using primitives::Compaction;

Compaction outside(const Array& positions, Range range) {
  const Expr wide = astype(positions, DType::int64);
  return Compaction::of_nonzero((wide < range.begin) | (wide >= range.end));
}

std::optional<std::vector<Parcel>> as_ranges(const Array& positions, std::vector<Parcel> parcels) {
  const std::vector<i64> listed = positions.to_vector<i64>();
  for (Parcel& parcel : parcels) {
    const auto own = std::span(listed).subspan(parcel.rows.begin, parcel.rows.size());
    if (std::ranges::adjacent_find(own, [](i64 a, i64 b) { return b != a + 1; }) != own.end())
      return std::nullopt;
    parcel.rows = {own.front(), own.back() + 1};
  }
  return parcels;
}

}  // namespace

Array Ghosts::to_local(const Array& global) const {
  const DType type = primitives::index_type(own().size() + count());
  Array local = astype(astype(global, DType::int64) - own().begin, type);
  if (count() == 0) return local;
  const Compaction foreign = outside(global, own());
  const Array places =
      primitives::search_sorted(positions, astype(foreign.select(global), DType::int64), false);
  primitives::scatter(local, foreign.positions(), astype(places + own().size(), type),
                      {.distinct = true});
  return local;
}

Array Ghosts::to_global(const Array& local) const {
  const Expr wide = astype(local, DType::int64);
  if (count() == 0) return wide + own().begin;
  return where(wide < own().size(), wide + own().begin,
               lazy::take(positions, wide - own().size(), {.mode = IndexMode::clip}));
}

const Ghosts::Routes& Ghosts::routes() {
  if (routes_) return *routes_;
  Routes found;
  const std::vector<i64> ghosts = positions.to_vector<i64>();
  for (auto first = ghosts.begin(); first != ghosts.end();) {
    const auto next_start = std::ranges::upper_bound(shares.starts, *first);
    const auto end = std::lower_bound(first, ghosts.end(), *next_start);
    found.wanted.push_back({static_cast<int>(next_start - shares.starts.begin()) - 1,
                            {first - ghosts.begin(), end - ghosts.begin()}});
    first = end;
  }
  found.offered = announce(*ranks, found.wanted);
  found.shared = astype(exchange(*ranks, positions, found.wanted, found.offered) - own().begin,
                        primitives::index_type(own().size()));
  if (on_cpu(positions)) found.in_place = as_ranges(found.shared, found.offered);
  return routes_.emplace(std::move(found));
}

Array Ghosts::from_owners(const Array& rows, FunctionRef<void()> meanwhile) {
  return exchange(*ranks, rows, routes().offered, routes().wanted, meanwhile);
}

Array Ghosts::to_owners(const Array& rows) {
  return exchange(*ranks, rows, routes().wanted, routes().offered);
}

Array Ghosts::fetch(const Array& own_rows, FunctionRef<void()> meanwhile) {
  if (routes().in_place && on_cpu(own_rows) && own_rows.is_contiguous() &&
      !ArrayAccess::storage(own_rows).is_borrowed)
    return exchange(*ranks, own_rows, *routes().in_place, routes().wanted, meanwhile);
  return from_owners(primitives::gather(own_rows, routes().shared), meanwhile);
}

GhostsPtr ghosts_among(const RanksPtr& ranks, const Shares& shares, const Array& global) {
  const Array foreign = outside(global, shares.of(ranks->rank())).select(global);
  const Array sorted = primitives::sort_keys(astype(foreign, DType::int64));
  return std::make_shared<Ghosts>(ranks, shares, Compaction::of_run_starts(sorted).select(sorted));
}

Array with_ghosts(const GhostsPtr& ghosts, const Array& own_rows) {
  return ghosts ? concat({own_rows, ghosts->fetch(own_rows)}) : own_rows;
}

}  // namespace sennit::distributed
