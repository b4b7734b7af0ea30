// Grouping a level's nodes, and the tentative prolongation that gives each group its own unknowns.
// An aggregate may span ranks. It belongs to the rank of its root.
#pragma once

#include "distributed/local_rows.hpp"
#include "solve/space.hpp"
#include "sparse/rowwise/aggregation.hpp"

namespace sennit::solving {

using distributed::LocalRows;

/// The vectors that a level's matrix nearly annihilates, and the number of unknowns in each node.
struct NearNullSpace {
  Array vectors;
  i64 block_size;
};

/// `scaled` is the level's matrix with a unit diagonal.
sparse::Aggregates aggregate(const LocalRows& scaled, i64 block_size, bool is_hermitian);

/// The near-null space, made orthonormal within each aggregate.
class TentativeProlongation {
 public:
  TentativeProlongation(const sparse::Aggregates& aggregates, const NearNullSpace& modes,
                        const RanksPtr& ranks);

  /// The mean of a positive vector over each coarse unknown's support.
  Array coarse_mean(const Array& fine) const;

  LocalRows matrix;
  NearNullSpace coarse_modes{};

 private:
  /// Takes the rows for this rank's nodes, and appends those for the other ranks' nodes that belong
  /// to this rank's aggregates.
  Array with_remote_members(const Array& rows) const;

  i64 block_size_;
  /// These list this rank's nodes that belong to other ranks' aggregates, and each one's aggregate.
  Array exported_nodes_;
  distributed::GhostsPtr remote_aggregates_;
  /// `members_` lists the nodes in each of this rank's aggregates, and `basis_` has their rows of
  /// the orthonormal vectors. Both include the members that other ranks own.
  std::optional<sparse::Structure> members_;
  Array basis_;
};

}  // namespace sennit::solving
