// Matrices for tests, and the oracle for their products.
#pragma once

#include "support/reference.hpp"

namespace sennit::testing {

/// Values between -1 and 1, on the CPU.
Array random_values(Random& random, const Dims& shape, DType type);

/// Rows of these lengths, with unsorted and repeated columns within `reach` of the diagonal.
Csr random_rows(Random& random, const std::vector<i64>& lengths, i64 columns, DType type,
                i64 reach = max_bytes);

/// Stretches of empty, short, even, uneven and very long rows.
std::vector<i64> random_lengths(Random& random, i64 entries);

enum class Op : u8 { plain, transposed, conjugate_transposed };

inline SparseMatrix apply(Op op, const SparseMatrix& a) {
  return op == Op::plain ? a : op == Op::transposed ? a.T() : a.H();
}

/// Whether `result` is `alpha * op(A) * x + beta * old`, within the documented error.
::testing::AssertionResult is_product(const Array& result, const Csr& a, Op op, const Array& x,
                                      const Array& old, const MatmulOptions& options = {});

}  // namespace sennit::testing
