// What lies behind a SparseMatrix handle.
#pragma once

#include "sennit/sparse.hpp"
#include "sparse/pattern.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// A matrix as plain CSR. The values may be those of another matrix.
struct Plain {
  std::shared_ptr<Pattern> pattern;
  Array data;

  CsrArrays arrays() const { return {*pattern, data}; }
};

}  // namespace sennit::sparse

namespace sennit::detail {

/// One storage format. A matrix, its transpose and its conjugate transpose share one state.
class SparseState {
 public:
  SparseState(const sparse::Plain& matrix, sparse::Assembly assembly)
      : rows(matrix.pattern->rows()),
        columns(matrix.pattern->columns),
        entries(matrix.data.size()),
        type(matrix.data.dtype()),
        device(matrix.data.device()),
        identity(matrix.pattern->identity),
        assembly(std::move(assembly)) {}
  virtual ~SparseState() = default;

  virtual void multiply(const sparse::Product& product, bool transposed) = 0;
  virtual sparse::Plain plain(bool transposed) = 0;
  /// The same without the values, which may take a pass to gather.
  virtual std::shared_ptr<sparse::Pattern> pattern(bool transposed) = 0;
  /// `values` is a vector on this device, in CSR's order.
  virtual void set_values(const Array& values) = 0;
  /// The values are copied even on this device.
  virtual std::shared_ptr<SparseState> copy_to(const Device& destination) = 0;
  /// A repacked copy.
  virtual std::shared_ptr<SparseState> packed() = 0;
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
  const sparse::Identity identity;
  /// What `update_values` does with the caller's list.
  const sparse::Assembly assembly;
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
