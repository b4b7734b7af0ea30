// The shared state behind a SparseMatrix handle.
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

/// The interface of a storage format. A matrix, its transpose and its conjugate transpose share one
/// state.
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
  /// The pattern of `plain`, without the values, which may take a pass to gather.
  virtual std::shared_ptr<sparse::Pattern> pattern(bool transposed) = 0;
  /// `values` is a vector on this device, in CSR's order.
  virtual void set_values(const Array& values) = 0;
  /// Copies the matrix to a device. The values are copied even if that is its own device.
  virtual std::shared_ptr<SparseState> copy_to(const Device& destination) = 0;
  /// A copy in the packed format of the matrix's device.
  virtual std::shared_ptr<SparseState> packed() = 0;
  virtual bool is_packed() const = 0;
  virtual i64 nbytes() = 0;
  virtual std::string describe() = 0;
  /// The values, if a caller could hold a view of them, and so pass an output that overlaps them.
  virtual std::optional<Array> exposed_values() = 0;

  const i64 rows;
  const i64 columns;
  const i64 entries;
  const DType type;
  const Device device;
  const sparse::Identity identity;
  /// How `update_values` turns the caller's list into the stored values.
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
