// Python values as the operands of expressions, which run at once unless a function is being
// traced.
#pragma once

#include "call.hpp"

namespace sennit::python {

/// Stands for an array inside a fused function.
struct Traced {
  Expr expr;
  /// Whether it is an argument or a view of one, which an in-place operator would have to write.
  bool is_argument = false;
};

SENNIT_PYTHON_TYPE(Operand, "sennit._types.ArrayLike | complex");
/// A Traced passes for an Array in signatures.
SENNIT_PYTHON_TYPE(Result, "Array");

/// Python's numbers and NumPy's scalars.
bool is_host_number(nb::handle value);

/// One call of an element-wise function or a reduction.
class Calculation {
 public:
  Expr operator()(nb::handle operand);
  /// Returns `out`, a new Array or a Traced.
  nb::object finish(const Expr& result, nb::handle out = nb::none());

  Call call;
};

/// Applies a function that makes views to an array, or to a Traced.
Result view_of(nb::handle x, FunctionRef<Array(const Array&)> view);

}  // namespace sennit::python
