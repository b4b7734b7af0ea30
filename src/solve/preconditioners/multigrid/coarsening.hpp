// Smoothed aggregation: from one level's matrix to the transfers and the matrix of the next.
#pragma once

#include "primitives/compaction.hpp"
#include "solve/space.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::solving {

/// The vectors that a level's matrix nearly annihilates, and the unknowns in each of its nodes.
struct NearNullSpace {
  Array vectors;
  i64 block_size;
};

/// The aggregates and the patterns of one step, which hold for any values in the same structure.
class Coarsening {
 public:
  /// `scaled` is the level's matrix with a unit diagonal. There is no result if it has too few
  /// strong links. The entries of the finest level bound how much a level may fill in.
  static std::optional<Coarsening> find(const sparse::CsrArrays& scaled, const NearNullSpace& modes,
                                        bool is_hermitian, i64 finest_entries);

  struct Transfers {
    sparse::Plain prolongation;
    sparse::Plain restriction;
    sparse::Plain coarse;
  };

  /// `weights` are those of the Jacobi step that smooths the transfers.
  Transfers compute(const sparse::CsrArrays& a, const Array& weights);

  const NearNullSpace& coarse_modes() const { return coarse_modes_; }
  /// The mean of a positive vector over each coarse unknown's support.
  Array coarse_mean(const Array& fine) const;

 private:
  Coarsening() = default;
  void make_tentative(const Array& aggregate_of_node, i64 aggregates, const NearNullSpace& modes);
  void choose_filter(const sparse::Structure& a, const Array& is_kept);
  sparse::CsrArrays jacobi_step(const sparse::CsrArrays& a, const Array& weights,
                                bool on_the_right) const;
  /// The smoothed prolongation and its product with the matrix, unless they fill in too much.
  std::optional<std::pair<sparse::Plain, sparse::Plain>> smooth(const sparse::CsrArrays& a,
                                                                const Array& weights);

  bool is_hermitian_ = true;
  i64 finest_entries_ = 0;
  i64 block_size_ = 1;
  /// Each aggregate's nodes.
  std::optional<sparse::Structure> members_;
  /// The near-null space, made orthonormal within each aggregate, densely and as a matrix.
  Array basis_;
  sparse::Plain tentative_;
  NearNullSpace coarse_modes_{};

  /// The vector whose product the filtered matrix preserves, and the entries that it keeps.
  Array mode_;
  Array is_kept_;
  std::optional<primitives::Compaction> kept_;
  std::optional<sparse::Structure> filtered_;
  /// Unknown until the first product has shown how much smoothing fills in.
  std::optional<bool> smooths_;

  sparse::KeptProduct prolongation_;
  sparse::KeptProduct restriction_;
  sparse::KeptProduct half_;
  sparse::KeptProduct coarse_;
};

}  // namespace sennit::solving
