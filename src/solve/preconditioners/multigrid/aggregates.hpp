// Grouping a level's nodes, and the tentative prolongation that gives each group its own unknowns.
// An aggregate may span ranks. It belongs to the rank of its root.
#pragma once

#include "distributed/local_rows.hpp"
#include "solve/space.hpp"
#include "sparse/rowwise/aggregation.hpp"

namespace sennit::solving {

using distributed::LocalRows;

/// The vectors that a level's matrix nearly annihilates, and the unknowns in each of its nodes.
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
  /// Rows for this rank's nodes, followed by those for the other ranks' nodes in its aggregates.
  Array with_remote_members(const Array& rows) const;

  i64 block_size_;
  /// This rank's nodes that are in other ranks' aggregates, and those aggregates, in one order.
  Array exported_nodes_;
  distributed::GhostsPtr remote_aggregates_;
  /// Each own aggregate's nodes, and their rows of the basis. Both include other ranks' nodes.
  std::optional<sparse::Structure> members_;
  Array basis_;
};

}  // namespace sennit::solving
