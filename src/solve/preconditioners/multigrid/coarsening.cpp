#include "solve/preconditioners/multigrid/coarsening.hpp"

#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "solve/preconditioners/kinds.hpp"

namespace sennit::solving {
namespace {

using distributed::Factor;
using distributed::total;

/// A coarse level that keeps more of the unknowns than this is not worth its cost.
constexpr double most_kept = 0.8;
/// These limit the cost of the product A P. On a mesh it takes about 4 multiplications, and has at
/// most 2 entries, for each entry of A. A graph without geometry needs far more, and its
/// prolongation P is then left unsmoothed.
constexpr i64 most_terms_per_entry = 8;
constexpr i64 most_fill = 3;

LocalRows multiply(sparse::KeptProduct& product, const LocalRows& a, const Factor& b) {
  LocalRows result{product(a.arrays(), b.rows), b.ghosts};
  check_rowwise_size("multigrid", *result.pattern);
  return result;
}

LocalRows multiply(sparse::KeptProduct& product, const LocalRows& a, const LocalRows& b) {
  return multiply(product, a, as_factor(b, a.ghosts));
}

LocalRows adjoint_of(const LocalRows& a) { return transposed(a, true); }

}  // namespace

std::optional<Coarsening> Coarsening::find(const LocalRows& scaled, const NearNullSpace& modes,
                                           bool is_hermitian, i64 finest_entries) {
  const i64 width = modes.vectors.shape(1);
  const sparse::Aggregates aggregates = aggregate(scaled, modes.block_size, is_hermitian);
  const auto rows = static_cast<double>(total(scaled.ranks(), scaled.rows()));
  if (aggregates.count == 0 || static_cast<double>(aggregates.count * width) > most_kept * rows)
    return std::nullopt;

  Coarsening step({aggregates, modes, scaled.ranks()});
  step.is_hermitian_ = is_hermitian;
  step.finest_entries_ = finest_entries;
  step.block_size_ = modes.block_size;
  step.mode_ = with_ghosts(scaled.ghosts, copy(modes.vectors[{ellipsis, 0}]));
  // Lumping can preserve only one vector, so with more the matrix is not filtered.
  const bool filters = width == 1 && modes.block_size == 1;
  const sparse::Structure& structure = *scaled.pattern;
  step.choose_filter(structure,
                     filters ? Array(aggregates.strong_neighbours == structure.indices)
                             : ones({structure.entries()}, DType::bool_, structure.device()));
  return step;
}

void Coarsening::choose_filter(const sparse::Structure& a, const Array& is_kept) {
  is_kept_ = is_kept;
  filtered_ = sparse::Pattern::of_canonical(a);
  if (all(is_kept).item<bool>()) return;
  kept_ = primitives::Compaction::of_nonzero(is_kept);
  filtered_ = sparse::Pattern::of_canonical(
      {primitives::gather(primitives::offsets_from_counts(is_kept, DType::int32), a.indptr),
       kept_->select(a.indices), a.columns});
}

LocalRows Coarsening::jacobi_step(const LocalRows& a, const Array& weights,
                                  sparse::Side side) const {
  const Array values = sparse::filtered_jacobi_step(a.arrays(), is_kept_, mode_, weights, side);
  return {{filtered_, kept_ ? kept_->select(values) : values}, a.ghosts};
}

std::optional<std::pair<LocalRows, LocalRows>> Coarsening::smooth(const LocalRows& a,
                                                                  const Array& weights) {
  if (smooths_ == false) return std::nullopt;
  const bool is_trial = !smooths_.has_value();
  const i64 width = tentative_.coarse_modes.block_size;
  smooths_ = false;
  const LocalRows prolongation =
      multiply(prolongation_, jacobi_step(a, weights, sparse::Side::left), tentative_.matrix);
  const Factor second = as_factor(prolongation, a.ghosts);
  if (is_trial && total(a.ranks(), sum(sparse::count_terms(*a.pattern, second.rows)).item<i64>()) >
                      most_terms_per_entry * width * finest_entries_)
    return std::nullopt;
  const LocalRows a_times_p = multiply(a_times_p_, a, second);
  if (is_trial && total(a.ranks(), a_times_p.data.size()) >
                      most_fill * ceil_div(width, block_size_) * finest_entries_)
    return std::nullopt;
  smooths_ = true;
  return std::pair(prolongation, a_times_p);
}

Coarsening::Transfers Coarsening::compute(const LocalRows& a, const Array& weights) {
  const bool is_first = !smooths_.has_value();
  const auto smoothed = smooth(a, weights);
  if (is_first && !smoothed) prolongation_ = a_times_p_ = {};
  const LocalRows prolongation = smoothed ? smoothed->first : tentative_.matrix;
  const LocalRows a_times_p =
      smoothed ? smoothed->second : multiply(a_times_p_, a, tentative_.matrix);
  const LocalRows restriction = is_hermitian_ || !smoothed
                                    ? adjoint_of(prolongation)
                                    : multiply(restriction_, adjoint_of(tentative_.matrix),
                                               jacobi_step(a, weights, sparse::Side::right));
  return {prolongation, restriction, multiply(coarse_, restriction, a_times_p)};
}

}  // namespace sennit::solving
