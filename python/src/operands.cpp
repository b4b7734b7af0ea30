#include "operands.hpp"

#include "expr/graph.hpp"

namespace sennit::python {

bool is_host_number(nb::handle value) {
  if (is_number(value) || PyFloat_Check(value.ptr())) return true;
  if (nb::isinstance<Array>(value)) return false;
  for (const PyTypeObject* type = Py_TYPE(value.ptr()); type != nullptr; type = type->tp_base) {
    if (std::string_view(type->tp_name) == "numpy.generic") return true;
  }
  return false;
}

Expr Calculation::operator()(nb::handle operand) {
  if (nb::isinstance<Traced>(operand)) {
    if (!is_tracing)
      fail<TypeError>("a value from inside a fused function was used after the function returned");
    return nb::cast<const Traced&>(operand).expr;
  }
  if (is_host_number(operand)) return to_scalar("a number", operand);
  if (is_tracing && nb::isinstance(operand, helper("_fusion", "TracedNumber")))
    return (*this)(operand.attr("as_operand")());
  return call.input(operand);
}

nb::object Calculation::finish(const Expr& result, nb::handle out) {
  if (!is_tracing)
    return call.run_into(
        out, [&](const Array& into) { copy(result, into); }, [&] { return Array(result); });
  if (!out.is_none())
    fail<TypeError>("inside a fused function, return the result; its caller passes out");
  return nb::cast(Traced{result});
}

Result view_of(nb::handle x, FunctionRef<Array(const Array&)> view) {
  if (!nb::isinstance<Traced>(x)) return nb::cast(view(to_array(x)));
  const auto& traced = nb::cast<const Traced&>(x);
  return nb::cast(Traced{expr::viewed(traced.expr, view), traced.is_argument});
}

}  // namespace sennit::python
