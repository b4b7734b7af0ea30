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
/// The weight of the Jacobi step that smooths the transfers, over the largest eigenvalue.
/// It saved 5 to 35% of the iterations beside the customary 4/3.
constexpr double transfer_damping = 1.5;

}  // namespace

Scaling Hierarchy::set_up(const sparse::Plain& finest, const sparse::RowSizes& sizes) {
  const bool is_new = levels_.empty();
  dense_.reset();
  is_indefinite_ = false;
  const Array reference = abs(sizes.diagonal);
  Scaling scaling(sizes, reference, is_hermitian);
  std::optional<Stage> stage = Stage{finest, sizes, reference, scaling};
  for (std::size_t index = 0; stage; ++index) {
    if (is_new) levels_.emplace_back();
    stage = set_up_level(index, *stage, is_new);
  }
  modes_ = {};
  if (!on_cpu(finest.data)) collapse_small_levels();
  return scaling;
}

std::optional<Hierarchy::Stage> Hierarchy::set_up_level(std::size_t index, const Stage& stage,
                                                        bool is_new) {
  Level& level = levels_[index];
  const auto& [left, right] = stage.scaling;
  const i64 rows = stage.a.pattern->rows();
  {
    const sparse::Plain unit = scaled(stage.a, left, right);
    Level::set(level.a, unit);
    const bool is_coarsest = rows <= most_coarsest_rows;
    if (is_coarsest && invert_coarsest(stage)) return std::nullopt;
    if (is_new && !is_coarsest) {
      const NearNullSpace& modes =
          index == 0 ? modes_ : levels_[index - 1].coarsening->coarse_modes();
      level.coarsening =
          Coarsening::find(unit.arrays(), modes, is_hermitian, levels_[0].a->matrix().nnz());
      level.a->expect_many_products();
    }
  }
  level.choose_smoother(max(1 + abs(left * right) * stage.sizes.others), is_hermitian,
                        {rows, 1, type, left.device()});
  if (!level.coarsening) return std::nullopt;

  const Array weights = astype(transfer_damping / level.bound * left * right, stage.a.data.dtype());
  const auto [prolongation, restriction, coarse] =
      level.coarsening->compute(stage.a.arrays(), weights);
  const sparse::RowSizes sizes = sparse::measure_rows(coarse.arrays());
  const Array reference = level.coarsening->coarse_mean(stage.reference);
  if (is_hermitian &&
      any(real(sizes.diagonal) < -1e3 * Scaling::noise(reference.dtype()) * reference)
          .item<bool>()) {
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

sparse::Plain Hierarchy::scaled(const sparse::Plain& a, const Array& left,
                                const Array& right) const {
  return {a.pattern, sparse::scale_entries(a.arrays(), left, right, type)};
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
    is_indefinite_ = any(real(pivots) < -1e3 * floors).item<bool>();
    if (is_indefinite_) return false;
    dense_ = {levels_.size() - 1,
              copy(sparse::invert_blocks(expand_dims(dense, 0), 1e3 * floors, true).inverses[0],
                   {.dtype = type})};
    return true;
  }
  dense_ = {levels_.size() - 1, copy(inverses[0], {.dtype = type})};
  return true;
}

// The cycle is linear, so its matrix is its result for the columns of the identity.
void Hierarchy::collapse_small_levels() {
  const SparseMatrix& finest = levels_[0].a->matrix();
  const auto is_small = [&](const Level& level) {
    const i64 rows = level.a->matrix().shape(0);
    return rows <= most_dense_rows && rows * rows <= finest.nnz();
  };
  const auto index =
      static_cast<std::size_t>(std::ranges::find_if(levels_, is_small) - levels_.begin());
  if (index + 1 >= levels_.size()) return;
  const i64 rows = levels_[index].a->matrix().shape(0);
  adapt_from(index, {rows, rows, type, finest.device()});
  levels_[index].b = eye(rows, rows, 0, type, finest.device());
  cycle(index);
  dense_ = {index, levels_[index].x};
  for (Level& level : levels_) level.b = level.x = level.r = {};
}

void Hierarchy::adapt_from(std::size_t first, const Space& space) {
  const std::size_t last = dense_ ? dense_->index : levels_.size() - 1;
  for (std::size_t index = first; index <= last; ++index) levels_[index].adapt(space);
  if (!dense_) return;
  const Level& level = levels_[last];
  apply_dense_ =
      Step(space, {{level.x, sum(expand_dims(dense_->matrix, 2) * level.b, {.axis = 1})}});
}

void Hierarchy::cycle(std::size_t index) {
  if (dense_ && index == dense_->index) return apply_dense_();
  Level& level = levels_[index];
  level.smooth_from_zero();
  if (level.coarsening) {
    const Level& next = levels_[index + 1];
    level.find_residual();
    level.restriction->apply(level.r, next.b);
    cycle(index + 1);
    level.prolongation->apply(next.x, level.x, {.beta = 1});
  }
  level.smooth_again();
}

std::string Hierarchy::describe() const {
  std::string table;
  i64 entries = 0;
  i64 bytes = 0;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const Level& level = levels_[index];
    i64 own = 0;
    for (const auto* each : {&level.a, &level.prolongation, &level.restriction})
      own += *each ? (*each)->matrix().nbytes() : 0;
    const bool is_dense = dense_ && index >= dense_->index;
    if (is_dense) own = index == dense_->index ? dense_->matrix.nbytes() : 0;
    table += fmt::format("\n{:>7} {:>11} {:>12} {:>13}{}", index, level.a->matrix().shape(0),
                         level.a->matrix().nnz(), own, is_dense ? "  dense" : "");
    entries += level.a->matrix().nnz();
    bytes += own;
  }
  return fmt::format(
      "{} levels, with an operator complexity of {:.2f}. The cycle reads {} bytes of {}, and "
      "smooths by {}\n  level        rows      entries         bytes{}",
      levels_.size(),
      static_cast<double>(entries) / static_cast<double>(levels_[0].a->matrix().nnz()), bytes,
      to_string(type), is_hermitian ? "Chebyshev" : "l1-Jacobi", table);
}

}  // namespace sennit::solving
