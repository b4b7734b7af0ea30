#include "operands.hpp"

#include "expr/graph.hpp"

namespace sennit::python {

bool is_host_number(nb::handle value) {
  if (is_number(value) || PyFloat_Check(value.ptr())) return true;
  return !nb::isinstance<Array>(value) && derives_from(value, "numpy.generic");
}

std::optional<DType> type_of_number(nb::handle value) {
  return is_number(value) ? std::nullopt : optional_dtype(nb::getattr(value, "dtype", nb::none()));
}

Expr typed_like(nb::handle number, const Expr& weak) {
  const std::optional<DType> type = type_of_number(number);
  return type ? astype(weak, *type) : weak;
}

Expr Calculation::operator()(nb::handle operand) {
  if (nb::isinstance<Traced>(operand)) {
    const auto& traced = nb::cast<const Traced&>(operand);
    if (traced.trace != current_trace)
      fail<TypeError>("a value from inside a fused function was used after the function returned");
    return traced.expr;
  }
  if (is_host_number(operand)) return typed_like(operand, to_scalar("a number", operand));
  if (is_tracing() && nb::isinstance(operand, helper("_numbers", "TracedNumber")))
    return (*this)(operand.attr("as_operand")());
  return call.input(operand);
}

nb::object Calculation::finish(const Expr& result, nb::handle out) {
  if (!is_tracing())
    return call.run_into(
        out, [&](const Array& into) { copy(result, into); }, [&] { return Array(result); });
  if (!out.is_none())
    fail<TypeError>("inside a fused function, return the result; its caller passes out");
  return nb::cast(Traced{result});
}

Result view_of(nb::handle x, FunctionRef<Array(const Array&)> view) {
  if (!nb::isinstance<Traced>(x)) return nb::cast(view(to_array(x)));
  const auto& traced = nb::cast<const Traced&>(x);
  return nb::cast(traced.view(expr::viewed(traced.expr, view)));
}

}  // namespace sennit::python
