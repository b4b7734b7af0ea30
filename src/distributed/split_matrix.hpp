// A rank's rows of a matrix, split in two for products. The block has the entries in the columns
// that the rank owns, and is multiplied while the other ranks' elements of x (the ghosts) travel.
// The boundary has the few entries in the ghosts' columns.
#pragma once

#include "distributed/local_rows.hpp"
#include "primitives/compaction.hpp"

namespace sennit::distributed {

class SplitMatrix {
 public:
  /// A matrix that is not shared out is its own block.
  SplitMatrix(SparseMatrix whole) : block_(std::move(whole)) {}
  explicit SplitMatrix(const LocalRows& rows);
  /// Copies this rank's rows, whose column indices are global.
  SplitMatrix(const SparseMatrix& rows, const RanksPtr& ranks, const Shares& columns);

  /// The entries in this rank's own columns.
  const SparseMatrix& block() const { return block_; }
  /// Returns all of this rank's entries. Its own columns are numbered first, and then its ghosts.
  SparseMatrix all_entries() const;
  GhostsPtr ghosts() const { return boundary_ ? boundary_->ghosts : nullptr; }
  RanksPtr ranks() const { return ranks_of(ghosts()); }
  i64 rows() const { return block_.shape(0); }
  DType dtype() const { return block_.dtype(); }
  Device device() const { return block_.device(); }
  /// The global index of this rank's first column. In a square system that is its first row too.
  i64 first_column() const { return boundary_ ? boundary_->ghosts->own().begin : 0; }
  i64 entries() const { return block_.nnz() + (boundary_ ? boundary_->matrix.nnz() : 0); }
  i64 nbytes() const { return block_.nbytes() + (boundary_ ? boundary_->matrix.nbytes() : 0); }

  /// Makes a copy whose values can be updated without changing this matrix's.
  SplitMatrix clone() const;
  SplitMatrix transposed(bool conjugates) const;
  void optimize() { block_ = block_.optimize(); }
  /// Replaces the values, given in the order of those that the rows were made from. Every rank
  /// checks its own before any rank changes the matrix.
  void update_values(const Array& data) const;

  /// Multiplies into an output of the product's working type. If a dot product is asked for,
  /// `boundary_terms` gets the terms that come from the ghosts' columns, if there are any.
  void multiply(const sparse::Product& product, Array* boundary_terms = nullptr) const;

 private:
  struct Boundary {
    GhostsPtr ghosts;
    /// `rows` lists the rows that have entries in the ghosts' columns, and `matrix` has just those
    /// rows and columns. On the CPU `rows` is int64, as `Product::out_rows` requires.
    Array rows;
    SparseMatrix matrix;
    /// These pick the block's entries, and `matrix`'s, from all of this rank's canonical entries.
    primitives::Compaction of_block;
    primitives::Compaction of_matrix;
  };

  /// Splits `a` into the block, whose columns are the range `own`, and the boundary. `find_ghosts`
  /// is given the boundary's column indices, renumbers them from 0, and returns their ghosts.
  static SplitMatrix split(const sparse::CsrArrays& a, Range own,
                           FunctionRef<GhostsPtr(Array&)> find_ghosts);

  SparseMatrix block_;
  std::optional<Boundary> boundary_;
  /// These steps turn the caller's list of values into the canonical entries.
  std::vector<sparse::Assembly> assemblies_;
  bool conjugates_list_ = false;
  /// A transpose was not made from a list of values, so it cannot be updated.
  bool is_transpose_ = false;
};

}  // namespace sennit::distributed
