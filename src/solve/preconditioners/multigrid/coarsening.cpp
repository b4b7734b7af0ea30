#include "solve/preconditioners/multigrid/coarsening.hpp"

#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/segments.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "sparse/rowwise/aggregation.hpp"

namespace sennit::solving {
namespace {

using primitives::gather;
using sparse::CsrArrays;
using sparse::Pattern;
using sparse::Plain;

constexpr double strength_threshold = 0.25;
/// A coarse level that keeps more of the unknowns than this is not worth its cost.
constexpr double most_kept = 0.8;
/// On meshes, A P has about 4 terms and at most 2 entries for each of A's. On a graph without
/// geometry it has far more, and the prolongation is then left unsmoothed.
constexpr i64 most_terms_per_entry = 8;
constexpr i64 most_fill = 3;

Array count_up_to(i64 stop, const Device& device) {
  return arange(0, stop, 1, DType::int32, device);
}

Plain multiply(sparse::KeptProduct& product, const CsrArrays& a, const CsrArrays& b) {
  Plain result = product(a, b);
  check_rowwise_size("multigrid", *result.pattern);
  return result;
}

Plain adjoint_of(const Plain& a) { return sparse::plain_form(sparse::make_matrix(a).H()); }

/// A matrix over the nodes, with minus the Frobenius norm of each block.
CsrArrays between_nodes(const CsrArrays& a, i64 block_size) {
  const Device device = a.device();
  const i64 nodes = a.rows() / block_size;
  const Array unknowns = count_up_to(a.rows() + 1, device);
  const CsrArrays to_nodes{{unknowns, floor_divide(unknowns[Slice{0, -1}], block_size), nodes},
                           ones({a.rows()}, DType::float32, device)};
  // A node's rows are adjacent, and the first factor of a product may repeat its columns.
  const CsrArrays squares{{copy(a.indptr[Slice{.step = block_size}]), a.indices, a.columns},
                          astype(real(conj(a.data) * a.data), DType::float32)};
  const CsrArrays sums = sparse::sparse_product(squares, to_nodes);
  return {narrowed("multigrid", sums), -sqrt(sums.data)};
}

}  // namespace

std::optional<Coarsening> Coarsening::find(const CsrArrays& scaled, const NearNullSpace& modes,
                                           bool is_hermitian, i64 finest_entries) {
  const i64 width = modes.vectors.shape(1);
  const sparse::Aggregates aggregates = sparse::find_aggregates(
      modes.block_size == 1 ? scaled : between_nodes(scaled, modes.block_size), is_hermitian,
      strength_threshold);
  if (aggregates.count == 0 || static_cast<double>(aggregates.count * width) >
                                   most_kept * static_cast<double>(scaled.rows()))
    return std::nullopt;

  Coarsening step;
  step.is_hermitian_ = is_hermitian;
  step.finest_entries_ = finest_entries;
  step.block_size_ = modes.block_size;
  step.mode_ = copy(modes.vectors[{ellipsis, 0}]);
  step.make_tentative(aggregates.of_node, aggregates.count, modes);
  // Lumping can preserve only one vector, so with more the matrix is not filtered.
  const bool filters = width == 1 && modes.block_size == 1;
  step.choose_filter(scaled, filters ? Array(aggregates.strong_neighbours == scaled.indices)
                                     : ones({scaled.entries()}, DType::bool_, scaled.device()));
  return step;
}

void Coarsening::make_tentative(const Array& aggregate_of_node, i64 aggregates,
                                const NearNullSpace& modes) {
  const Device device = aggregate_of_node.device();
  const i64 nodes = aggregate_of_node.size();
  const i64 width = modes.vectors.shape(1);
  const primitives::Buckets sorted =
      primitives::sort_into_buckets(aggregate_of_node, aggregates + 1);
  members_ = {sorted.offsets[Slice{0, -1}],
              sorted.order ? *sorted.order : count_up_to(nodes, device), nodes};
  basis_ = copy(modes.vectors);
  coarse_modes_ = {sparse::orthonormalize_aggregates(*members_, block_size_, basis_), width};

  const Array owners =
      broadcast_to(aggregate_of_node.reshape({nodes, 1, 1}), {nodes, block_size_, width});
  const Array columns = owners * width + count_up_to(width, device);
  const sparse::Structure whole =
      narrowed("multigrid", {arange(0, basis_.size() + 1, width, DType::int64, device),
                             columns.reshape({-1}), aggregates * width});
  const CsrArrays tentative =
      sparse::keep_entries({whole, basis_.reshape({-1})}, Array(owners < aggregates).reshape({-1}));
  tentative_ = {Pattern::of_canonical(tentative), tentative.data};
}

void Coarsening::choose_filter(const sparse::Structure& a, const Array& is_kept) {
  is_kept_ = is_kept;
  filtered_ = a;
  if (all(is_kept).item<bool>()) return;
  kept_ = primitives::Compaction::of_nonzero(is_kept);
  filtered_ = {gather(primitives::offsets_from_counts(is_kept, DType::int32), a.indptr),
               kept_->select(a.indices), a.columns};
}

CsrArrays Coarsening::jacobi_step(const CsrArrays& a, const Array& weights,
                                  bool on_the_right) const {
  const Array values = sparse::filtered_jacobi_step(
      a, is_kept_, mode_, weights, on_the_right ? sparse::Side::right : sparse::Side::left);
  return {*filtered_, kept_ ? kept_->select(values) : values};
}

std::optional<std::pair<Plain, Plain>> Coarsening::smooth(const CsrArrays& a,
                                                          const Array& weights) {
  if (smooths_ == false) return std::nullopt;
  const bool is_trial = !smooths_.has_value();
  const i64 width = coarse_modes_.block_size;
  smooths_ = false;
  const Plain prolongation =
      multiply(prolongation_, jacobi_step(a, weights, false), tentative_.arrays());
  if (is_trial && sum(sparse::count_terms(a, *prolongation.pattern)).item<i64>() >
                      most_terms_per_entry * width * finest_entries_)
    return std::nullopt;
  const Plain half = multiply(half_, a, prolongation.arrays());
  if (is_trial && half.data.size() > most_fill * ceil_div(width, block_size_) * finest_entries_)
    return std::nullopt;
  smooths_ = true;
  return std::pair(prolongation, half);
}

Coarsening::Transfers Coarsening::compute(const CsrArrays& a, const Array& weights) {
  const bool is_first = !smooths_.has_value();
  const auto smoothed = smooth(a, weights);
  if (is_first && !smoothed) prolongation_ = half_ = {};
  const Plain prolongation = smoothed ? smoothed->first : tentative_;
  const Plain half = smoothed ? smoothed->second : multiply(half_, a, tentative_.arrays());
  const Plain restriction =
      is_hermitian_ || !smoothed
          ? adjoint_of(prolongation)
          : multiply(restriction_, adjoint_of(tentative_).arrays(), jacobi_step(a, weights, true));
  return {prolongation, restriction, multiply(coarse_, restriction.arrays(), half.arrays())};
}

Array Coarsening::coarse_mean(const Array& fine) const {
  const Expr weighted = real(conj(basis_) * basis_) * expand_dims(fine, 1);
  const Array by_node = sum(weighted.reshape({members_->columns, block_size_, -1}), {.axis = 1});
  return primitives::reduce_segments(by_node, members_->indptr, {.order = members_->indices})
      .reshape({-1});
}

}  // namespace sennit::solving
