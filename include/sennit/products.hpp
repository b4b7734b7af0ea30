// Products of dense arrays.
#pragma once

#include "sennit/array.hpp"
#include "sennit/sparse.hpp"

namespace sennit {

/// The matrix product `alpha * a * b` over the last two axes. The other axes broadcast. A vector
/// counts as a row on the left, and as a column on the right.
SENNIT_API Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {});
/// `out = alpha * a * b + beta * out`. Returns `out`.
SENNIT_API Array matmul(const Array& a, const Array& b, const Output& out,
                        const MatmulOptions& options = {});

/// The axes that `tensordot` sums over: `2` for the last two of one array with the first two of the
/// other, or `{{0, 2}, {1, 0}}` to list those of each.
struct ContractedAxes {
  SENNIT_API ContractedAxes(int count);
  ContractedAxes(const Dims& of_first, const Dims& of_second)
      : first(of_first), second(of_second) {}

  Dims first;
  Dims second;
};

struct TensordotOptions {
  ContractedAxes axes = 2;
};

/// Sums products over pairs of axes. The result has the other axes of `x1`, then those of `x2`.
SENNIT_API Array tensordot(const Array& x1, const Array& x2, const TensordotOptions& options = {});

/// NumPy's `dot`: sums over the last axis of `a` and the second last of `b`, or its only one. An
/// operand with no axes simply scales the other.
SENNIT_API Array dot(const Array& a, const Array& b);

/// The outer product of `a` and `b`, each flattened in row-major order.
SENNIT_API Array outer(const Array& a, const Array& b);

}  // namespace sennit
