// The matrix and the vectors of `sennit solve`, in one process or across the ranks of a job.
#pragma once

#include <variant>

#include "distributed/split_matrix.hpp"
#include "sennit/sennit.hpp"

namespace sennit::cli {

class System {
 public:
  System(const std::string& path, const Device& device,
         const std::optional<distributed::Communicator>& job);

  /// Calls `function` with the matrix, which is a SparseMatrix or a distributed::Matrix.
  template <class Function>
  auto with_matrix(const Function& function) const {
    return std::visit(function, matrix_);
  }
  Dims shape() const {
    return with_matrix([](const auto& a) { return a.shape(); });
  }
  const distributed::SplitMatrix& own_rows() const { return own_rows_; }
  /// Whether this process is the one that prints the report: rank 0, or the only process.
  bool is_reporter() const { return distributed::rank_in(own_rows_.ranks()) == 0; }
  std::string describe() const;

  /// Loads this process's part of b. If `path` is empty, b is the matrix times a vector of ones.
  Array right_hand_side(const std::string& path) const;
  void save_solution(const std::string& path, const Array& x) const;

 private:
  using Matrix = std::variant<SparseMatrix, distributed::Matrix>;

  Matrix matrix_;
  distributed::SplitMatrix own_rows_;
};

}  // namespace sennit::cli
