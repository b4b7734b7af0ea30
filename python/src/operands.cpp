#include "operands.hpp"

#include "copy/execute.hpp"
#include "expr/graph.hpp"

namespace sennit::python {
namespace {

/// Whether a host operand moves to the other operands' GPU. A list does, and so does an array of
/// one distinct element, except in a trace, which would keep the copy and miss later changes.
bool follows_other_operands(nb::handle given) {
  return is_list(given) ||
         (!is_tracing() && copying::distinct_elements(to_array(given)).size() == 1);
}

bool is_gpu(const std::optional<Device>& device) {
  return device && device->backend() != Backend::cpu;
}

bool is_traced_number(nb::handle operand) {
  return is_tracing() && nb::isinstance(operand, helper("_numbers", "TracedNumber"));
}

}  // namespace

nb::object pinned(nb::handle operand) {
  return is_traced_number(operand) ? operand.attr("_pin")() : nb::borrow(operand);
}

bool is_host_number(nb::handle value) {
  if (is_number(value) || PyFloat_Check(value.ptr())) return true;
  return !nb::isinstance<Array>(value) && is_numpy_scalar(value);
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
  if (is_traced_number(operand)) return (*this)(operand.attr("as_operand")());
  return call.input(operand);
}

void Calculation::follow_to_gpu(std::span<const nb::handle> given, std::span<Expr> operands) {
  const auto device_of = [](const Expr& operand) { return operand.value().device; };
  const auto leader = std::ranges::find_if(operands, is_gpu, device_of);
  if (leader == operands.end()) return;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (device_of(operands[i]) == Device() && follows_other_operands(given[i]))
      operands[i] = without_gil([&] { return Array(operands[i]).to(*device_of(*leader)); });
  }
}

std::vector<Expr> Calculation::together(const std::vector<nb::handle>& given) {
  std::vector<Expr> operands;
  operands.reserve(given.size());
  for (const nb::handle each : given) operands.push_back((*this)(each));
  follow_to_gpu(given, operands);
  return operands;
}

nb::object traced_call(const std::vector<nb::handle>& operands,
                       FunctionRef<Expr(const std::vector<Expr>&)> function, nb::handle out) {
  Calculation calculation;
  return calculation.finish(function(calculation.together(operands)), out);
}

nb::object traced_step(std::string_view name, const std::vector<nb::handle>& operands,
                       expr::ArrayFunction function, nb::handle out) {
  return traced_call(
      operands,
      [&](const auto& in) { return expr::called_after_trial(name, std::move(function), in, true); },
      out);
}

Result run_or_trace(std::string_view name, nb::handle x,
                    std::function<Array(const Array&)> function) {
  if (is_tracing()) return traced_step(name, {x}, [function](auto in) { return function(in[0]); });
  Call call;
  const Array array =
      is_list(x) || is_host_number(x) ? to_array(helper("_core", "asarray")(x)) : call.input(x);
  return nb::cast(call.run([&] { return function(array); }));
}

std::vector<Array> inputs_together(Call& call, const nb::tuple& given) {
  std::vector<Array> arrays;
  arrays.reserve(given.size());
  for (const nb::handle each : given) arrays.push_back(call.input(each));
  const auto leader = std::ranges::find_if(arrays, is_gpu, &Array::device);
  if (leader == arrays.end()) return arrays;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!is_gpu(arrays[i].device()) && follows_other_operands(given[i]))
      arrays[i] = without_gil([&] { return arrays[i].to(leader->device()); });
  }
  return arrays;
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
