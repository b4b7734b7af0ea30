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
  /// The value and its views share this token. An in-place operator is refused while it has several
  /// owners, since the operator would have to change them all.
  std::shared_ptr<const bool> family = std::make_shared<bool>();
  u64 trace = current_trace;

  Traced view(Expr viewed) const { return {std::move(viewed), is_argument, family, trace}; }
};

SENNIT_PYTHON_TYPE(Operand, "sennit._types.ArrayLike | complex");
/// In signatures, a Traced result is shown as an Array.
SENNIT_PYTHON_TYPE(Result, "Array");

/// Whether the value is one of Python's numbers or NumPy's scalars.
bool is_host_number(nb::handle value);

/// If `operand` stands for a number in a trace, returns that number, and so ties the trace to its
/// value. Otherwise returns `operand`.
nb::object pinned(nb::handle operand);

/// Returns a NumPy scalar's type. Python's own numbers are weakly typed, and have none.
std::optional<DType> type_of_number(nb::handle value);
/// Returns `weak`, an expression that stands for `number`, in that number's type if it has one.
Expr typed_like(nb::handle number, const Expr& weak);

/// One call of an element-wise function or a reduction.
class Calculation {
 public:
  Expr operator()(nb::handle operand);
  /// Converts several operands to expressions. If one is on a GPU, then lists and host arrays of
  /// one element are moved there.
  template <class... Objects>
  auto together(const Objects&... given) {
    std::array operands{(*this)(given)...};
    follow_to_gpu(std::array{nb::handle(given)...}, operands);
    return operands;
  }
  std::vector<Expr> together(const std::vector<nb::handle>& given);
  /// Evaluates `result` into `out` or a new Array, and returns that. During a trace it runs
  /// nothing, and returns a Traced.
  nb::object finish(const Expr& result, nb::handle out = nb::none());

  Call call;

 private:
  static void follow_to_gpu(std::span<const nb::handle> given, std::span<Expr> operands);
};

/// While a function is being traced, applies `function` to the operands and returns a Traced.
nb::object traced_call(const std::vector<nb::handle>& operands,
                       FunctionRef<Expr(const std::vector<Expr>&)> function,
                       nb::handle out = nb::none());
/// Like `traced_call`, for any function of arrays whose result's shape does not depend on their
/// values. The function becomes a step of its own, so it must own what it captures.
nb::object traced_step(std::string_view name, const std::vector<nb::handle>& operands,
                       expr::ArrayFunction function, nb::handle out = nb::none());

/// Runs such a function of one array at once, or makes it a `traced_step` during a trace.
Result run_or_trace(std::string_view name, nb::handle x,
                    std::function<Array(const Array&)> function);

/// Converts each object to an array, on the device that `Calculation::together` would choose.
std::vector<Array> inputs_together(Call& call, const nb::tuple& given);

/// Applies a function that makes views to an array, or to a Traced.
Result view_of(nb::handle x, FunctionRef<Array(const Array&)> view);

}  // namespace sennit::python
