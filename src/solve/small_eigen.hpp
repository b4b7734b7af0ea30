// The eigenpairs of a small dense Hermitian matrix, on the host.
#pragma once

#include "sennit/array.hpp"

namespace sennit::solving {

struct SmallEigenpairs {
  /// The eigenvalues in ascending order, as float64.
  Array values;
  /// The eigenvectors as orthonormal columns, of the matrix's type.
  Array vectors;
};

/// The matrix must be finite, on the CPU, and of float64 or complex128. Its Hermitian part is used.
SmallEigenpairs small_eigenpairs(const Array& matrix);

}  // namespace sennit::solving
