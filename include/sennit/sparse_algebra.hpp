// Combining, indexing and building sparse matrices.
//
// Every operand may be optimised, transposed or not canonical. A sparse result is on the operands'
// device, is canonical, and has values of its own. An entry that cancels to zero stays stored.
#pragma once

#include <optional>
#include <vector>

#include "sennit/selection.hpp"
#include "sennit/sparse.hpp"

namespace sennit {

SENNIT_API SparseMatrix operator+(const SparseMatrix& a, const SparseMatrix& b);
SENNIT_API SparseMatrix operator-(const SparseMatrix& a, const SparseMatrix& b);
SENNIT_API SparseMatrix operator-(const SparseMatrix& a);

/// These scale only the stored entries. An array broadcasts to the matrix's shape.
SENNIT_API SparseMatrix operator*(const SparseMatrix& a, const Scalar& factor);
inline SparseMatrix operator*(const Scalar& factor, const SparseMatrix& a) { return a * factor; }
SENNIT_API SparseMatrix operator/(const SparseMatrix& a, const Scalar& divisor);
SENNIT_API SparseMatrix operator/(const SparseMatrix& a, const Array& divisors);

/// The product of two sparse matrices.
SENNIT_API SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b);
/// Gives new values to `out`, an earlier product of matrices with these structures, and returns it.
/// No structure is computed if the factors are the earlier ones, or share their structures through
/// `with_values`, `optimize` or scaling.
SENNIT_API SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b,
                               const SparseMatrix& out);
/// A vector or a dense matrix times a sparse one.
SENNIT_API Array matmul(const Array& x, const SparseMatrix& a);

/// Matrix products, as in Eigen. `SparseMatrix::multiply` goes element by element.
inline SparseMatrix operator*(const SparseMatrix& a, const SparseMatrix& b) { return matmul(a, b); }
inline Array operator*(const Array& x, const SparseMatrix& a) { return matmul(x, a); }

/// Python's `a[rows][:, columns]`. Each subscript is a number, a slice, a vector of integers or a
/// mask. A number leaves an axis of length 1.
SENNIT_API SparseMatrix submatrix(const SparseMatrix& a, const Subscript& rows,
                                  const Subscript& columns = Slice{});
/// Python's `a[rows, columns]` for two arrays of integers, which broadcast: an element for each
/// pair.
SENNIT_API Array elements_at(const SparseMatrix& a, const Array& rows, const Array& columns);

namespace sparse {

/// A matrix with ones on the `k`th diagonal. By default it is square.
SENNIT_API SparseMatrix eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols = {},
                            std::int64_t k = 0, DType type = DType::float64,
                            const Device& device = default_device());

struct DiagsOptions {
  /// The default shape is the square in which the first diagonal just fits.
  std::optional<Dims> shape = std::nullopt;
  /// The default type follows from the diagonals' type, as in `SparseOptions`.
  std::optional<DType> dtype = std::nullopt;
  /// The default device is the first diagonal's.
  std::optional<Device> device = std::nullopt;
};

/// A matrix with these diagonals, whose zeros are not stored. Each is a vector at least as long as
/// the diagonal that it fills, or a single number. Offsets above the main diagonal are positive.
SENNIT_API SparseMatrix diags(const std::vector<Array>& diagonals,
                              const std::vector<std::int64_t>& offsets = {0},
                              const DiagsOptions& options = {});

/// The Kronecker product: a copy of `b` for each entry of `a`, times that entry.
SENNIT_API SparseMatrix kron(const SparseMatrix& a, const SparseMatrix& b);

/// Assembles a matrix from rows of blocks, in which a missing block is zero. Each row and each
/// column must have at least one block.
SENNIT_API SparseMatrix block(const std::vector<std::vector<std::optional<SparseMatrix>>>& blocks);
SENNIT_API SparseMatrix vstack(const std::vector<SparseMatrix>& blocks);
SENNIT_API SparseMatrix hstack(const std::vector<SparseMatrix>& blocks);

/// The entries on and below, or on and above, the `k`th diagonal.
SENNIT_API SparseMatrix tril(const SparseMatrix& a, std::int64_t k = 0);
SENNIT_API SparseMatrix triu(const SparseMatrix& a, std::int64_t k = 0);

}  // namespace sparse
}  // namespace sennit
