#include "solve/preconditioners/multigrid/hierarchy.hpp"

#include <fmt/format.h>

#include "sparse/construct.hpp"
#include "sparse/rowwise/factorization.hpp"

namespace sennit::solving {
namespace {

/// The coarsest level is inverted by elimination, which takes a launch for each row.
constexpr i64 most_coarsest_rows = 128;
/// On a GPU, one product with a dense matrix of this many rows is quicker than a level's six
/// launches.
constexpr i64 most_dense_rows = 2048;
/// Every rank holds the whole of a level with at most this many rows, since repeating its work
/// costs less than exchanging ghosts.
constexpr i64 most_replicated_rows = 1024;
/// The Jacobi step that smooths the prolongation and restriction has this weight, divided by the
/// largest eigenvalue. It takes 5 to 35% fewer iterations than the customary 4/3.
constexpr double transfer_damping = 1.5;
/// A diagonal entry or a pivot shows that the matrix is indefinite only if it is negative by this
/// many times its rounding error.
constexpr double indefinite_margin = 1e3;

}  // namespace

Scaling Hierarchy::set_up(const LocalRows& finest, const sparse::RowSizes& sizes) {
  const bool is_new = levels_.empty();
  ranks_ = finest.ranks();
  dense_.reset();
  is_indefinite_ = false;
  const Array reference = abs(sizes.diagonal);
  Scaling scaling(sizes, reference, is_hermitian);
  std::optional<Stage> stage = Stage{finest, sizes, reference, scaling};
  for (std::size_t index = 0; stage; ++index) {
    Level& level = is_new ? levels_.emplace_back() : levels_[index];
    const std::vector<i64> size =
        distributed::totals(stage->a.ranks(), {stage->a.rows(), stage->a.data.size()});
    level.rows = size[0];
    level.entries = size[1];
    if (stage->a.ghosts && level.rows <= most_replicated_rows) {
      level.parts = stage->a.ghosts->shares;
      stage = replicated(*stage);
      if (is_new) modes_.vectors = joined_parts(ranks_, modes_.vectors);
    }
    stage = set_up_level(index, *stage, is_new);
  }
  modes_ = {};
  if (!on_cpu(finest.data)) collapse_small_levels();
  measure_levels();
  return scaling;
}

Hierarchy::Stage Hierarchy::replicated(const Stage& stage) {
  Stage whole = stage;
  whole.a = {distributed::replicated(stage.a)};
  for (Array* each : {&whole.sizes.diagonal, &whole.sizes.others, &whole.reference,
                      &whole.scaling.left, &whole.scaling.right})
    *each = joined_parts(stage.a.ranks(), *each);
  return whole;
}

std::optional<Hierarchy::Stage> Hierarchy::set_up_level(std::size_t index, const Stage& stage,
                                                        bool is_new) {
  Level& level = levels_[index];
  const RanksPtr ranks = stage.a.ranks();
  const auto& [left, right] = stage.scaling;
  {
    const LocalRows unit = scaled(stage.a, left, right);
    Level::set(level.a, unit);
    const bool is_coarsest = level.rows <= most_coarsest_rows;
    if (is_coarsest && invert_coarsest(stage)) return std::nullopt;
    if (is_new && !is_coarsest) {
      level.coarsening = Coarsening::find(unit, modes_, is_hermitian, levels_[0].entries);
      level.a->expect_many_products();
    }
  }
  level.choose_smoother(1 + abs(left * right) * stage.sizes.others, is_hermitian,
                        {stage.a.rows(), 1, type, left.device(), ranks});
  if (!level.coarsening) return std::nullopt;

  modes_ = level.coarsening->tentative().coarse_modes;
  const Array weights = astype(transfer_damping / level.bound * left * right, stage.a.data.dtype());
  const auto [prolongation, restriction, coarse] =
      level.coarsening->compute(stage.a, with_ghosts(stage.a.ghosts, weights));
  const sparse::RowSizes sizes = sparse::measure_rows(coarse.arrays());
  const Array reference = level.coarsening->tentative().coarse_mean(stage.reference);
  const Expr is_negative =
      real(sizes.diagonal) < -indefinite_margin * Scaling::noise(reference.dtype()) * reference;
  if (is_hermitian && distributed::on_any_rank(ranks, any(is_negative).item<bool>())) {
    is_indefinite_ = true;
    level.coarsening.reset();
    while (levels_.size() > index + 1) levels_.pop_back();
    return std::nullopt;
  }
  const Scaling next(sizes, reference, is_hermitian);
  Level::set(level.prolongation, scaled(prolongation, 1 / right, next.right));
  Level::set(level.restriction, scaled(restriction, next.left, 1 / left));
  return Stage{coarse, sizes, reference, next};
}

LocalRows Hierarchy::scaled(const LocalRows& a, const Array& left, const Array& right) const {
  return {{a.pattern, sparse::scale_entries(a.arrays(), left, with_ghosts(a.ghosts, right), type)},
          a.ghosts};
}

// A singular matrix gets the inverse of a nearby one, in which each null vector has an eigenvalue
// of ordinary size. That solves a consistent system, and magnifies no rounding.
bool Hierarchy::invert_coarsest(const Stage& stage) {
  const auto& [left, right] = stage.scaling;
  const DType exact = stage.a.data.dtype();
  const Array dense =
      sparse::make_matrix(
          {stage.a.pattern, sparse::scale_entries(stage.a.arrays(), left, right, exact)})
          .to_dense();
  const double noise = Scaling::noise(exact) * std::sqrt(static_cast<double>(dense.shape(0)));
  const Array floors = noise * stage.reference * abs(left * right);
  const auto [inverses, pivots] =
      sparse::invert_blocks(expand_dims(dense, 0), floors, must_be_definite_);
  if (must_be_definite_ && any(real(pivots) < 0).item<bool>()) {
    // Rounding can leave a null vector's pivot on either side of zero.
    is_indefinite_ = any(real(pivots) < -indefinite_margin * floors).item<bool>();
    if (is_indefinite_) return false;
    dense_ = {levels_.size() - 1,
              copy(sparse::invert_blocks(expand_dims(dense, 0), indefinite_margin * floors, true)
                       .inverses[0],
                   {.dtype = type})};
    return true;
  }
  dense_ = {levels_.size() - 1, copy(inverses[0], {.dtype = type})};
  return true;
}

// The cycle is linear, so its matrix is its result for the columns of the identity.
void Hierarchy::collapse_small_levels() {
  const Device device = levels_[0].a->matrix().device();
  const i64 entries_each = levels_[0].entries / (ranks_ ? ranks_->size() : 1);
  const auto is_small = [&](const Level& level) {
    return !level.a->matrix().ranks() && level.rows <= most_dense_rows &&
           level.rows * level.rows <= entries_each;
  };
  const auto index =
      static_cast<std::size_t>(std::ranges::find_if(levels_, is_small) - levels_.begin());
  if (index + 1 >= levels_.size()) return;
  const i64 rows = levels_[index].rows;
  adapt_from(index, {rows, rows, type, device});
  levels_[index].b = eye(rows, rows, 0, type, device);
  cycle_from(index);
  dense_ = {index, levels_[index].x};
  for (Level& level : levels_) level.b = level.x = level.r = {};
  own_parts_.clear();
}

void Hierarchy::adapt_from(std::size_t first, const Space& space) {
  const std::size_t last = dense_ ? dense_->index : levels_.size() - 1;
  own_parts_.resize(last + 1);
  for (std::size_t index = first; index <= last; ++index) {
    Level& level = levels_[index];
    level.adapt(space);
    const Slice own =
        level.parts ? distributed::slice_of(level.parts->of(ranks_->rank())) : Slice{};
    own_parts_[index] = {level.b[own], level.x[own]};
  }
  if (!dense_) return;
  const Level& level = levels_[last];
  apply_dense_ =
      Step(space, {{level.x, sum(expand_dims(dense_->matrix, 2) * level.b, {.axis = 1})}});
}

void Hierarchy::enter(std::size_t index) {
  if (const Level& level = levels_[index]; level.parts) share_parts(ranks_, level.b, *level.parts);
  cycle_from(index);
}

void Hierarchy::cycle_from(std::size_t index) {
  if (dense_ && index == dense_->index) return apply_dense_();
  Level& level = levels_[index];
  level.smooth_from_zero();
  if (level.coarsening) {
    const OwnPart& next = own_parts_[index + 1];
    level.find_residual();
    level.restriction->apply(level.r, next.b);
    enter(index + 1);
    level.prolongation->apply(next.x, level.x, {.beta = 1});
  }
  level.smooth_again();
}

void Hierarchy::measure_levels() {
  costs_.clear();
  for (const Level& level : levels_) {
    const std::size_t index = costs_.size();
    Cost cost{};
    // `cycle_from` multiplies by the level's matrix this many times.
    const i64 products = level.coarsening ? 4 : 3;
    for (const auto& [each, uses] :
         {std::pair(&level.a, products), {&level.prolongation, 1}, {&level.restriction, 1}}) {
      if (!*each) continue;
      cost.bytes += (*each)->matrix().nbytes();
      if (const distributed::GhostsPtr ghosts = (*each)->matrix().ghosts()) {
        cost.messages += uses * std::ssize(ghosts->routes().offered);
        cost.sent_bytes += uses * ghosts->routes().shared.size() * size_of(type);
      }
    }
    if (dense_ && index >= dense_->index)
      cost.bytes = index == dense_->index ? dense_->matrix.nbytes() : 0;
    if (level.parts) {
      cost.messages = static_cast<i64>(std::bit_width(static_cast<u32>(ranks_->size() - 1)));
      cost.sent_bytes = level.rows * size_of(type);
    }
    const RanksPtr ranks = level.a->matrix().ranks();
    const std::vector<double> most = distributed::maxima(
        ranks, {static_cast<double>(cost.messages), static_cast<double>(cost.sent_bytes)});
    costs_.push_back({distributed::total(ranks, cost.bytes), static_cast<i64>(most[0]),
                      static_cast<i64>(most[1])});
  }
}

std::string Hierarchy::describe() const {
  std::string table = fmt::format("  level        rows      entries         bytes{}",
                                  ranks_ ? "  messages   bytes sent" : "");
  i64 entries = 0;
  i64 bytes = 0;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const Level& level = levels_[index];
    const Cost& cost = costs_[index];
    table +=
        fmt::format("\n{:>7} {:>11} {:>12} {:>13}", index, level.rows, level.entries, cost.bytes);
    if (ranks_)
      table += fmt::format(" {:>9} {:>12}{}", cost.messages, cost.sent_bytes,
                           level.a->matrix().ranks() ? "" : "  replicated");
    if (dense_ && index >= dense_->index) table += "  dense";
    entries += level.entries;
    bytes += cost.bytes;
  }
  return fmt::format(
      "{} level{}, with an operator complexity of {:.2f}. The cycle reads {} bytes of {}, and "
      "smooths by {}\n{}",
      levels_.size(), levels_.size() == 1 ? "" : "s",
      static_cast<double>(entries) / static_cast<double>(levels_[0].entries), bytes,
      to_string(type), is_hermitian ? "Chebyshev" : "l1-Jacobi", table);
}

}  // namespace sennit::solving
