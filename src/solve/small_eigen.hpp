// The eigenpairs of a small dense Hermitian matrix, on the host.
#pragma once

#include "sennit/array.hpp"

namespace sennit::solving {

struct SmallEigenpairs {
  /// In rising order, as float64.
  Array values;
  /// Orthonormal columns, of the matrix's type.
  Array vectors;
};

/// The matrix is finite, on the CPU, and of float64 or complex128. Its Hermitian part is used.
SmallEigenpairs small_eigenpairs(const Array& matrix);

}  // namespace sennit::solving
