// Measuring and scaling a matrix's rows. Here and in this folder's other headers, a matrix is
// canonical, with 32-bit indices, and with values of a working type that its vectors share.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

/// The most rows and entries that the row kernels take.
inline constexpr i64 most_rowwise_entries = 2'000'000'000;

struct RowSizes {
  Array diagonal;
  /// The sum of the magnitudes of each row's other entries.
  Array others;
};

RowSizes measure_rows(const CsrArrays& a);

/// The values of `diag(left) * a * diag(right)`, in the matrix's type or its single-precision form.
Array scale_entries(const CsrArrays& a, const Array& left, const Array& right, DType type);

}  // namespace sennit::sparse
