// Sparse algebra across ranks. Without ranks, each of these is the ordinary operation.
#pragma once

#include "distributed/ghosts.hpp"
#include "sparse/state.hpp"

namespace sennit::distributed {

/// A rank's rows of a matrix, in canonical form, with the columns that it owns and then its ghosts.
struct LocalRows : sparse::Plain {
  GhostsPtr ghosts = nullptr;

  i64 rows() const { return pattern->rows(); }
  RanksPtr ranks() const { return ranks_of(ghosts); }
};

/// Turns the global columns of canonical rows into this rank's numbers. To stay sorted, each row
/// must have only this rank's columns or only other ranks'.
LocalRows localized(const RanksPtr& ranks, const Shares& columns, const sparse::CsrArrays& rows);

/// This holds what a rank needs of the second factor of a sparse product.
struct Factor {
  /// This rank's rows, and then those for the first factor's ghosts.
  sparse::CsrArrays rows;
  /// The ghosts among these rows' columns are also the ghosts of the product.
  GhostsPtr ghosts;
};
Factor as_factor(const LocalRows& b, const GhostsPtr& of_first);

/// Fetches the rows of `b` that `wanted` lists. This rank's own columns keep their numbers.
Factor fetch_rows(const LocalRows& b, Ghosts& wanted);

/// The transpose, which may be conjugated. Its rows are shared out as the matrix's columns are.
LocalRows transposed(const LocalRows& a, bool conjugates);

/// Gives every rank the whole of a small matrix.
sparse::Plain replicated(const LocalRows& a);

}  // namespace sennit::distributed
