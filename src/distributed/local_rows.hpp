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

/// From canonical rows with global columns, of which each row has only own ones or only others'.
LocalRows localized(const RanksPtr& ranks, const Shares& columns, const sparse::CsrArrays& rows);

/// A matrix as the second factor of a product.
struct Factor {
  /// This rank's rows, and then those for the first factor's ghosts.
  sparse::CsrArrays rows;
  /// The ghosts among their columns, which are the product's too.
  GhostsPtr ghosts;
};
Factor as_factor(const LocalRows& b, const GhostsPtr& of_first);

/// Only the other ranks' rows of that factor. The columns that this rank owns keep their numbers.
Factor fetch_rows(const LocalRows& b, Ghosts& wanted);

/// The transpose, which may be conjugated. Its rows are shared out as the matrix's columns are.
LocalRows transposed(const LocalRows& a, bool conjugates);

/// The whole of a small matrix, on every rank.
sparse::Plain replicated(const LocalRows& a);

}  // namespace sennit::distributed
