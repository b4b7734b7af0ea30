// What the solvers, the files and the Python package need from behind the distributed handles.
#pragma once

#include "distributed/split_matrix.hpp"
#include "sennit/distributed.hpp"

namespace sennit::detail {

struct DistributedAccess {
  /// Returns null for a communicator of one rank, which then takes the serial paths.
  static distributed::RanksPtr ranks(const distributed::Communicator& communicator) {
    return communicator.size() > 1 ? communicator.ranks_ : nullptr;
  }
  static distributed::RanksPtr ranks(const distributed::Matrix& a) {
    return ranks(a.communicator());
  }

  static distributed::Matrix make(const SparseMatrix& rows,
                                  const distributed::Communicator& communicator,
                                  const distributed::MatrixOptions& options);
  /// Returns this rank's part of the matrix. A transpose is made on first use, so all the ranks
  /// must ask for one together.
  static distributed::SplitMatrix split(const distributed::Matrix& a);
  /// Like `split`, after checking that no rank has a transpose where another has the matrix.
  static distributed::SplitMatrix agreed_split(std::string_view operation,
                                               const distributed::Matrix& a) {
    distributed::check_same(ranks(a), operation, "a " + describe_view(a) + "matrix");
    return split(a);
  }
  /// Returns words that tell a transpose or a conjugate from the stored matrix, for `check_same`.
  static std::string describe_view(const distributed::Matrix& a) {
    return std::string(a.conjugated_ ? "conjugated " : "") + (a.transposed_ ? "transposed " : "");
  }
};

}  // namespace sennit::detail
