// The steps of smoothed aggregation that go along a matrix's rows.
#pragma once

#include "core/layout.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Small groups of strongly linked nodes.
struct Aggregates {
  /// The number of aggregates on all the ranks, and the range of those whose roots are in these
  /// rows.
  i64 count;
  Range own;
  /// Each node's aggregate as int32, or `count` if it has no link to one.
  Array of_node;
  /// For each entry, its column if the link is strong, and otherwise its row.
  Array strong_neighbours;
};

/// Access to the rest of a distributed graph, of which a matrix holds only some rows. The matrix's
/// columns are its own nodes and then ghosts, which are other ranks' nodes. This base class is for
/// a graph that is all in one matrix.
class OtherRows {
 public:
  virtual ~OtherRows() = default;
  /// The matrix with the ghosts' rows appended. Of those rows, only the entries in the columns of
  /// its own nodes are read.
  virtual CsrArrays with_ghost_rows(const CsrArrays& a) { return a; }
  /// Fills in the ghosts' part of a vector that has an element for each column.
  virtual void refresh(const Array& /*vector*/) {}
  /// Given this rank's count, returns the sum of the earlier ranks' counts, and the sum of all.
  virtual std::pair<i64, i64> sum_before_and_in_all(i64 count) { return {0, count}; }
};

/// Groups the nodes of a matrix that is scaled to a unit diagonal. A link is strong if its strength
/// is at least `threshold` times the geometric mean of its two nodes' strongest links. The
/// aggregates' roots are a distance-2 independent set of the strong links' graph, and depend only
/// on the matrix. It waits for a GPU.
Aggregates find_aggregates(const CsrArrays& scaled, bool is_hermitian, double threshold,
                           OtherRows& others);

/// Makes the columns of `vectors` orthonormal within each aggregate, and returns the triangular
/// factors, one below another. Row `i` of `members` lists aggregate `i`'s nodes, and a node has
/// `block_size` rows of `vectors`.
Array orthonormalize_aggregates(const Structure& members, i64 block_size, const Array& vectors);

enum class Side : u8 { left, right };

/// The values of a Jacobi step I - W F, or of I - F W with the weights on the right. F is the
/// filtered matrix: the entries that are not kept are lumped into the diagonal, so that `F mode = A
/// mode`. Those entries' values in the result are meaningless.
Array filtered_jacobi_step(const CsrArrays& a, const Array& is_kept, const Array& mode,
                           const Array& weights, Side side);

}  // namespace sennit::sparse
