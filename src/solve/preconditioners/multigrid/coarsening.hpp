// Smoothed aggregation. From one level's matrix it makes the transfers (the prolongation and the
// restriction) and the next level's matrix.
#pragma once

#include "primitives/compaction.hpp"
#include "solve/preconditioners/multigrid/aggregates.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::solving {

/// The aggregates and sparsity patterns that lead from one level to the next. They are found once,
/// and reused when the matrix gets new values.
class Coarsening {
 public:
  /// `scaled` is the level's matrix with a unit diagonal. There is no result if it has too few
  /// strong links. The entries of the finest level bound how much a level may fill in.
  static std::optional<Coarsening> find(const LocalRows& scaled, const NearNullSpace& modes,
                                        bool is_hermitian, i64 finest_entries);

  struct Transfers {
    LocalRows prolongation;
    LocalRows restriction;
    LocalRows coarse;
  };

  /// Computes the transfers and the coarse matrix from the values of `a`. `weights` has, for each
  /// column of `a`, the weight of the Jacobi step that smooths the transfers.
  Transfers compute(const LocalRows& a, const Array& weights);

  const TentativeProlongation& tentative() const { return tentative_; }

 private:
  explicit Coarsening(TentativeProlongation tentative) : tentative_(std::move(tentative)) {}
  void choose_filter(const sparse::Structure& a, const Array& is_kept);
  LocalRows jacobi_step(const LocalRows& a, const Array& weights, sparse::Side side) const;
  /// Returns the smoothed prolongation P and the product A P, or nothing if A P fills in too much.
  std::optional<std::pair<LocalRows, LocalRows>> smooth(const LocalRows& a, const Array& weights);

  bool is_hermitian_ = true;
  i64 finest_entries_ = 0;
  i64 block_size_ = 1;
  TentativeProlongation tentative_;

  /// The filtered matrix keeps only the entries in `is_kept_`, and lumps the others so that its
  /// product with `mode_` is unchanged.
  Array mode_;
  Array is_kept_;
  std::optional<primitives::Compaction> kept_;
  std::shared_ptr<sparse::Pattern> filtered_;
  /// Whether the prolongation is smoothed. The first product decides, by how much it fills in.
  std::optional<bool> smooths_;

  sparse::KeptProduct prolongation_;
  sparse::KeptProduct restriction_;
  sparse::KeptProduct a_times_p_;
  sparse::KeptProduct coarse_;
};

}  // namespace sennit::solving
