// Python values as the operands of expressions, which run at once unless a function is being
// traced.
#pragma once

#include "call.hpp"
#include "expr/calls.hpp"

namespace sennit::python {

/// Stands for an array inside a fused function.
struct Traced {
  Expr expr;
  /// Whether it is an argument or a view of one, which an in-place operator would have to write.
  bool is_argument = false;
  /// Shared with its views, which an in-place operator would have to change too.
  std::shared_ptr<const bool> family = std::make_shared<bool>();
  u64 trace = current_trace;

  Traced view(Expr viewed) const { return {std::move(viewed), is_argument, family, trace}; }
};

SENNIT_PYTHON_TYPE(Operand, "sennit._types.ArrayLike | complex");
/// A Traced passes for an Array in signatures.
SENNIT_PYTHON_TYPE(Result, "Array");

/// Python's numbers and NumPy's scalars.
bool is_host_number(nb::handle value);

/// A NumPy scalar's type. Python's own numbers are weak, and have none.
std::optional<DType> type_of_number(nb::handle value);
/// `weak`, which stands for `number`, in that one's type if it has one.
Expr typed_like(nb::handle number, const Expr& weak);

/// One call of an element-wise function or a reduction.
class Calculation {
 public:
  Expr operator()(nb::handle operand);
  /// The same for several. Lists, and host arrays of one element, go to the GPU that another is on.
  template <class... Objects>
  auto together(const Objects&... given) {
    std::array operands{(*this)(given)...};
    follow_to_gpu(std::array{nb::handle(given)...}, operands);
    return operands;
  }
  std::vector<Expr> together(const std::vector<nb::handle>& given);
  /// Returns `out`, a new Array or a Traced.
  nb::object finish(const Expr& result, nb::handle out = nb::none());

  Call call;

 private:
  static void follow_to_gpu(std::span<const nb::handle> given, std::span<Expr> operands);
};

/// While a function is being traced: the Traced that `function` makes of these operands.
nb::object traced_call(const std::vector<nb::handle>& operands,
                       FunctionRef<Expr(const std::vector<Expr>&)> function,
                       nb::handle out = nb::none());
/// The same for any function of arrays whose result's shape does not depend on their values. It
/// becomes a step of its own, and owns what it captures.
nb::object traced_step(std::string_view name, const std::vector<nb::handle>& operands,
                       expr::ArrayFunction function, nb::handle out = nb::none());

/// Runs such a function of one array, unless that must be traced.
Result run_or_trace(std::string_view name, nb::handle x,
                    std::function<Array(const Array&)> function);

/// Each of these objects as an array, placed as by `Calculation::together`.
std::vector<Array> inputs_together(Call& call, const nb::tuple& given);

/// Applies a function that makes views to an array, or to a Traced.
Result view_of(nb::handle x, FunctionRef<Array(const Array&)> view);

}  // namespace sennit::python
