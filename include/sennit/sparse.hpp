// Sparse matrices and their products.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sennit/array.hpp"
#include "sennit/scalar.hpp"

namespace sennit {

namespace detail {
class SparseState;
struct SparseAccess;
}  // namespace detail

/// Compressed rows: row `i` holds the entries from `indptr[i]` up to `indptr[i + 1]`.
struct Csr {
  Array data;
  Array indices;
  Array indptr;
};

/// Coordinates: entry `k` is `data[k]` at `(row[k], col[k])`.
struct Coo {
  Array data;
  Array row;
  Array col;
};

/// A shared handle to a sparse matrix. Columns may be unsorted, and duplicates add up.
class SENNIT_API SparseMatrix {
 public:
  Dims shape() const;
  std::int64_t shape(int axis) const;
  /// The number of stored entries.
  std::int64_t nnz() const;
  DType dtype() const;
  Device device() const;

  /// The transpose and the conjugate transpose. Both share this matrix's values.
  SparseMatrix T() const;
  SparseMatrix H() const;

  /// A copy that is repacked, losslessly, for faster products on this device.
  SparseMatrix optimize() const;
  bool is_optimized() const;
  /// The bytes of the values and the structure. Tables that are built on first use are not counted.
  std::int64_t nbytes() const;
  /// How the matrix is stored, in a line for people to read.
  std::string describe() const;

  /// This matrix if it is on `device`, otherwise a copy there.
  SparseMatrix to(const Device& device) const;
  /// The matrix as arrays on its device. Those that it shares with the matrix are read-only.
  Csr to_csr() const;
  Coo to_coo() const;
  Array to_dense() const;

  /// The arrays that `to_csr` gives, one at a time. All are read-only.
  Array data() const;
  Array indices() const;
  Array indptr() const;

  /// Replaces the values. `data` is in the order of the values that the matrix was made from, and
  /// if duplicates were summed then, they are summed again.
  void update_values(const Array& data) const;
  /// A matrix with this one's structure and a copy of these values, in the order of `data()`.
  SparseMatrix with_values(const Array& data) const;

  /// Whether the columns in each row are sorted and distinct.
  bool has_canonical_format() const;

  // Each function below that returns a matrix gives canonical, plain CSR with values of its own. An
  // entry that cancels to zero stays stored.

  /// The same matrix, with its columns sorted and its duplicates summed.
  SparseMatrix canonical() const;
  /// Like `canonical`, but the index arrays are copied too.
  SparseMatrix copy() const;
  SparseMatrix without_zeros() const;
  SparseMatrix astype(DType type) const;
  SparseMatrix conj() const;
  SparseMatrix abs() const;
  /// Raises each element to a positive power.
  SparseMatrix power(double exponent) const;
  /// Element-wise products. An array broadcasts to this matrix's shape, and multiplies only the
  /// stored entries.
  SparseMatrix multiply(const SparseMatrix& other) const;
  SparseMatrix multiply(const Array& other) const;

  /// The `k`th diagonal. Those above the main one have positive `k`.
  Array diagonal(std::int64_t k = 0) const;
  /// The sum of all the elements, or a vector of the sums along an axis.
  Array sum(std::optional<int> axis = std::nullopt) const;

 private:
  friend struct detail::SparseAccess;
  explicit SparseMatrix(std::shared_ptr<detail::SparseState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::SparseState> state_;
  bool transposed_ = false;
  bool conjugated_ = false;
};

struct SparseOptions {
  /// The values' type. By default it is kept; integers become float64 and float8 float32.
  std::optional<DType> dtype = std::nullopt;
  /// The matrix's device, by default that of the values.
  std::optional<Device> device = std::nullopt;
  /// If true, the arrays are copied. If false, they are used in place or the call fails. By default
  /// they are shared where possible. Shared index arrays must not change.
  std::optional<bool> copy = std::nullopt;
  /// Makes the matrix canonical. `update_values` still takes a value for each entry that was given.
  bool sum_duplicates = false;
};

/// A matrix from compressed rows, coordinates, or the non-zero elements of a dense array.
/// The structure is validated here.
SENNIT_API SparseMatrix csr(const Csr& arrays, const Dims& shape,
                            const SparseOptions& options = {});
SENNIT_API SparseMatrix csr(const Coo& arrays, const Dims& shape,
                            const SparseOptions& options = {});
SENNIT_API SparseMatrix csr(const Array& dense, const SparseOptions& options = {});

struct MatmulOptions {
  Scalar alpha = 1;
  /// If `beta` is 0, the output is never read.
  Scalar beta = 0;
};

/// `alpha * a * x` for a vector or a matrix `x`.
SENNIT_API Array matmul(const SparseMatrix& a, const Array& x, const MatmulOptions& options = {});
/// `out = alpha * a * x + beta * out`. Returns `out`.
SENNIT_API Array matmul(const SparseMatrix& a, const Array& x, const Output& out,
                        const MatmulOptions& options = {});
/// The matrix product, as in Eigen.
inline Array operator*(const SparseMatrix& a, const Array& x) { return matmul(a, x); }

}  // namespace sennit
