#include "solve/preconditioners/multigrid/aggregates.hpp"

#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scatter.hpp"
#include "primitives/segments.hpp"
#include "primitives/sort.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::solving {
namespace {

using distributed::GhostsPtr;
using primitives::gather;
using sparse::CsrArrays;

constexpr double strength_threshold = 0.25;

Array count_up_to(i64 stop, const Device& device) {
  return arange(0, stop, 1, DType::int32, device);
}

class OtherRanks final : public sparse::OtherRows {
 public:
  explicit OtherRanks(const LocalRows& graph) : graph_(graph), ghosts_(*graph.ghosts) {}

  CsrArrays with_ghost_rows(const CsrArrays& a) override {
    const CsrArrays fetched = distributed::fetch_rows(graph_, ghosts_).rows;
    const Array indptr =
        concat({a.indptr, astype(fetched.indptr[Slice{1}], DType::int64) + a.entries()});
    return {narrowed("multigrid", {indptr, concat({a.indices, fetched.indices}), a.columns}),
            concat({a.data, fetched.data})};
  }

  void refresh(const Array& vector) override {
    copy(ghosts_.fetch(vector[Slice{0, graph_.rows()}]), vector[Slice{graph_.rows()}]);
  }

  std::pair<i64, i64> sum_before_and_in_all(i64 count) override {
    const distributed::Shares shares = distributed::shares_of(ghosts_.ranks, count);
    return {shares.of(ghosts_.ranks->rank()).begin, shares.total()};
  }

 private:
  const LocalRows& graph_;
  distributed::Ghosts& ghosts_;
};

/// Returns a matrix with a row and a column for each node. Each entry is minus the Frobenius norm
/// of a block of `a`.
LocalRows between_nodes(const LocalRows& a, i64 block_size) {
  const sparse::Structure& structure = *a.pattern;
  const Device device = structure.device();
  const i64 nodes = a.rows() / block_size;
  const Array unknowns = count_up_to(a.rows() + 1, device);
  LocalRows to_nodes{{sparse::Pattern::of_canonical(
                          {unknowns, floor_divide(unknowns[Slice{0, -1}], block_size), nodes}),
                      ones({a.rows()}, DType::float32, device)}};
  if (a.ghosts)
    to_nodes.ghosts = std::make_shared<distributed::Ghosts>(
        a.ranks(), distributed::shares_of(a.ranks(), nodes), empty({0}, DType::int64, device));
  // A node's rows are adjacent, so skipping offsets merges them into one row. That row repeats
  // columns, which the first factor of a product may do.
  const CsrArrays squares{
      {copy(structure.indptr[Slice{.step = block_size}]), structure.indices, structure.columns},
      astype(real(conj(a.data) * a.data), DType::float32)};
  const distributed::Factor second = as_factor(to_nodes, a.ghosts);
  const CsrArrays sums = sparse::sparse_product(squares, second.rows);
  return {{sparse::Pattern::of_canonical(narrowed("multigrid", sums)), -sqrt(sums.data)},
          second.ghosts};
}

}  // namespace

sparse::Aggregates aggregate(const LocalRows& scaled, i64 block_size, bool is_hermitian) {
  const LocalRows graph = block_size == 1 ? scaled : between_nodes(scaled, block_size);
  const auto others =
      graph.ghosts ? std::make_unique<OtherRanks>(graph) : std::make_unique<sparse::OtherRows>();
  return sparse::find_aggregates(graph.arrays(), is_hermitian, strength_threshold, *others);
}

TentativeProlongation::TentativeProlongation(const sparse::Aggregates& aggregates,
                                             const NearNullSpace& modes, const RanksPtr& ranks)
    : block_size_(modes.block_size) {
  const Array& of_node = aggregates.of_node;
  const Device device = of_node.device();
  const i64 nodes = of_node.size();
  const i64 width = modes.vectors.shape(1);
  const i64 own = aggregates.own.size();
  distributed::Shares shares = distributed::shares_of(ranks, own);
  // `places` has the number of each node's aggregate among this rank's own. A node that is in none
  // of them gets `own`, which is one past the last.
  Array places = of_node;
  if (ranks) {
    const Expr is_own = (of_node >= aggregates.own.begin) & (of_node < aggregates.own.end);
    const auto leaving = primitives::Compaction::of_nonzero(!is_own && of_node < aggregates.count);
    const auto [their_aggregates, exported] =
        primitives::sort_pairs(leaving.select(of_node), leaving.positions());
    exported_nodes_ = exported;
    remote_aggregates_ = std::make_shared<distributed::Ghosts>(
        ranks, shares, astype(their_aggregates, DType::int64));
    places = concat(
        {where(is_own, of_node - aggregates.own.begin, own), remote_aggregates_->routes().shared});
  }
  const primitives::Buckets sorted = primitives::sort_into_buckets(places, own + 1);
  members_ = {sorted.offsets[Slice{0, -1}],
              sorted.order ? *sorted.order : count_up_to(places.size(), device), places.size()};
  basis_ = copy(with_remote_members(modes.vectors));
  coarse_modes = {sparse::orthonormalize_aggregates(*members_, block_size_, basis_), width};

  const Array by_node = basis_.reshape({places.size(), block_size_, width});
  const Array values = by_node[Slice{0, nodes}];
  // An exported node is in none of this rank's aggregates, so its rows of the basis come back from
  // the rank that owns its aggregate.
  if (remote_aggregates_)
    primitives::scatter(values, exported_nodes_,
                        remote_aggregates_->from_owners(by_node[Slice{nodes}]), {.distinct = true});
  const Array owners = broadcast_to(of_node.reshape({nodes, 1, 1}), values.shape());
  const Array columns = astype(owners, sparse::index_type(aggregates.count * width)) * width +
                        count_up_to(width, device);
  const Array indptr =
      arange(0, values.size() + 1, width, sparse::index_type(values.size() + width), device);
  const Dims flat{values.size()};
  for (i64& start : shares.starts) start *= width;
  matrix = localized(
      ranks, shares,
      sparse::keep_entries({{indptr, columns.reshape(flat), shares.total()}, values.reshape(flat)},
                           Array(owners < aggregates.count).reshape(flat)));
  check_rowwise_size("multigrid", *matrix.pattern);
}

Array TentativeProlongation::with_remote_members(const Array& rows) const {
  if (!remote_aggregates_) return rows;
  const i64 width = rows.shape(1);
  const Array by_node = rows.reshape({rows.shape(0) / block_size_, block_size_ * width});
  const Array all =
      concat({by_node, remote_aggregates_->to_owners(gather(by_node, exported_nodes_))});
  return all.reshape({all.shape(0) * block_size_, width});
}

Array TentativeProlongation::coarse_mean(const Array& fine) const {
  const Expr weighted = real(conj(basis_) * basis_) * with_remote_members(expand_dims(fine, 1));
  const Array by_node =
      sum(weighted.reshape({members_->columns, block_size_, basis_.shape(1)}), {.axis = 1});
  const Array means =
      primitives::reduce_segments(by_node, members_->indptr, {.order = members_->indices});
  return means.reshape({means.size()});
}

}  // namespace sennit::solving
