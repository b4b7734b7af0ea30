// The steps of smoothed aggregation that go along a matrix's rows.
#pragma once

#include "core/layout.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Small groups of strongly linked nodes.
struct Aggregates {
  /// In all, and the numbers of those whose roots are among these rows.
  i64 count;
  Range own;
  /// Each node's aggregate as int32, or `count` if it has no link to one.
  Array of_node;
  /// For each entry, its column if the link is strong, and otherwise its row.
  Array strong_neighbours;
};

/// The rest of a graph, of which a matrix holds only some rows. Its columns are its own nodes, and
/// then ghosts, which are the others' nodes. By default there is no rest.
class OtherRows {
 public:
  virtual ~OtherRows() = default;
  /// The matrix with the ghosts' rows below its own, of which only the entries in its own nodes'
  /// columns are read.
  virtual CsrArrays with_ghost_rows(const CsrArrays& a) { return a; }
  /// Fills in the ghosts' part of a vector that has an element for each column.
  virtual void refresh(const Array& /*vector*/) {}
  /// For a count of things in these rows: the sum for the earlier rows, and that for all.
  virtual std::pair<i64, i64> sum_before_and_in_all(i64 count) { return {0, count}; }
};

/// The matrix is scaled to a unit diagonal. A link is strong if it has `threshold` times the
/// geometric mean of its two nodes' strongest. The roots are a distance-2 independent set of that
/// graph, and depend on nothing but the matrix. It waits for a GPU.
Aggregates find_aggregates(const CsrArrays& scaled, bool is_hermitian, double threshold,
                           OtherRows& others);

/// Makes the columns of `vectors` orthonormal within each aggregate, and returns the triangular
/// factors, one below another. Row `i` of `members` lists aggregate `i`'s nodes, and a node has
/// `block_size` rows of `vectors`.
Array orthonormalize_aggregates(const Structure& members, i64 block_size, const Array& vectors);

enum class Side : u8 { left, right };

/// The values of a Jacobi step I - W F, or of I - F W with the weights on the right. F is the
/// matrix with the entries that are not kept moved to the diagonal, so that `F mode = A mode`.
/// Their places in the result hold nothing of use.
Array filtered_jacobi_step(const CsrArrays& a, const Array& is_kept, const Array& mode,
                           const Array& weights, Side side);

}  // namespace sennit::sparse
