// take and put.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace sennit::python {
namespace {

SelectOptions to_options(std::optional<int> axis, const std::string& mode) {
  return {axis, static_cast<IndexMode>(to_choice("mode", mode, {"raise", "clip", "drop"}))};
}

/// A list has no device of its own, so it goes to the array's.
nb::object beside(const Array& x, nb::handle given, nb::handle type = nb::none()) {
  return is_list(given) || is_host_number(given)
             ? helper("_core", "asarray")(given, type, x.device())
             : nb::borrow(given);
}

}  // namespace

void bind_selection(nb::module_& module) {
  module.def(
      "take",
      [](const ArrayLike& source, const ArrayLike& given, const ArrayLike& out_or_axis,
         const Ints& named_axis, const std::string& mode) -> Anything {
        const auto [out, axis] = out_and_axis("take", out_or_axis, named_axis);
        const SelectOptions options = to_options(optional_axis(axis), mode);
        Call call;
        const Array x = call.input(source);
        const Array indices = call.input(beside(x, given));
        return call.run_into(
            out, [&](const Array& into) { take(x, indices, into, options); },
            [&] { return take(x, indices, options); });
      },
      "x"_a, "indices"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = nb::none(),
      "mode"_a = "raise",
      "The elements at indices along an axis. Negative ones count from the end.\n\n"
      "A bad index raises, or in the mode 'clip' means the nearer end, or in 'drop' gives 0. "
      "Only\n'raise' waits for a GPU.");
  module.def(
      "put",
      [](const ArrayLike& target, const ArrayLike& given, const Operand& values,
         std::optional<int> axis, const std::string& mode) {
        const SelectOptions options = to_options(axis, mode);
        Calculation operand;
        const Array x = to_array(target, Use::output);
        operand.call.output(x);
        const Array indices = operand.call.input(beside(x, given));
        const Expr new_values = operand(
            is_host_number(values) ? nb::object(values) : beside(x, values, to_python(x.dtype())));
        operand.call.run([&] { put(x, indices, new_values, options); });
      },
      "x"_a, "indices"_a, "values"_a, nb::kw_only(), "axis"_a = nb::none(), "mode"_a = "raise",
      "Writes values where take would read. Of equal indices the last wins, and 'drop' skips bad "
      "ones.");
}

}  // namespace sennit::python
