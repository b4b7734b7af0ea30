// Smoothed aggregation: from one level's matrix to the transfers and the matrix of the next.
#pragma once

#include "primitives/compaction.hpp"
#include "solve/preconditioners/multigrid/aggregates.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::solving {

/// The aggregates and the patterns of one step, which hold for any values in the same structure.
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

  /// `weights` are those of the Jacobi step that smooths the transfers, for each column.
  Transfers compute(const LocalRows& a, const Array& weights);

  const TentativeProlongation& tentative() const { return tentative_; }

 private:
  explicit Coarsening(TentativeProlongation tentative) : tentative_(std::move(tentative)) {}
  void choose_filter(const sparse::Structure& a, const Array& is_kept);
  LocalRows jacobi_step(const LocalRows& a, const Array& weights, sparse::Side side) const;
  /// The smoothed prolongation and its product with the matrix, unless they fill in too much.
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
