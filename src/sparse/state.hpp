// What lies behind a SparseMatrix handle.
#pragma once

#include "sennit/sparse.hpp"
#include "sparse/product.hpp"

namespace sennit::detail {

/// One storage format. A matrix, its transpose and its conjugate transpose share one state.
class SparseState {
 public:
  SparseState(const Csr& arrays, i64 columns)
      : rows(arrays.indptr.size() - 1),
        columns(columns),
        entries(arrays.data.size()),
        type(arrays.data.dtype()),
        device(arrays.data.device()) {}
  virtual ~SparseState() = default;

  virtual void multiply(const sparse::Product& product, bool transposed) = 0;
  virtual Csr to_csr(bool transposed) = 0;
  /// `values` is a vector of the right length on this device, in the order given at construction.
  virtual void update_values(const Array& values) = 0;
  /// The values are copied even on this device.
  virtual std::shared_ptr<SparseState> copy_to(const Device& destination) = 0;
  /// A repacked copy.
  virtual std::shared_ptr<SparseState> packed() = 0;
  /// The diagonal, if this format has a quicker way to it than `to_csr`.
  virtual std::optional<Array> known_diagonal() { return std::nullopt; }
  virtual bool is_packed() const = 0;
  virtual i64 nbytes() = 0;
  virtual std::string describe() = 0;
  /// The values, if a caller can reach their memory.
  virtual std::optional<Array> exposed_values() = 0;

  const i64 rows;
  const i64 columns;
  const i64 entries;
  const DType type;
  const Device device;
};

struct SparseAccess {
  static SparseMatrix make(std::shared_ptr<SparseState> state) {
    return SparseMatrix(std::move(state));
  }
  /// The same matrix with values of its own.
  static SparseMatrix clone(SparseMatrix matrix) {
    matrix.state_ = matrix.state_->copy_to(matrix.device());
    return matrix;
  }
  static SparseState& state(const SparseMatrix& matrix) { return *matrix.state_; }
  static bool transposed(const SparseMatrix& matrix) { return matrix.transposed_; }
  static bool conjugated(const SparseMatrix& matrix) { return matrix.conjugated_; }
};

}  // namespace sennit::detail
