// Reductions, take and put.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace sennit::python {
namespace {

Axes to_axes(nb::handle axis) { return axis.is_none() ? Axes() : to_dims("axis", axis); }

/// Broadcasting would hide a wrong axis, or `max(a, b)` for `maximum(a, b)`.
nb::object finish_exactly(std::string_view name, Calculation& calculation, const Expr& result,
                          nb::handle out) {
  if (PyLong_Check(out.ptr()) || PyTuple_Check(out.ptr()))
    fail<TypeError>("{}: the argument after the operands is out; pass axis by keyword", name);
  if (!out.is_none() && !is_tracing()) {
    const Dims shape = to_array(out, Use::output).shape();
    if (shape != result.shape())
      fail("{}: the result has shape {}, but the output has {}", name, to_string(result.shape()),
           to_string(shape));
  }
  return calculation.finish(result, out);
}

/// Defines `name(x, out, *, axis, keepdims, ...)`. `More` are the types of any further keywords.
template <class... More, class Reduce, class... Extra>
void define(nb::module_& module, const char* name, Reduce reduce, const Extra&... extra) {
  module.def(
      name,
      [name, reduce](const Operand& x, const ArrayLike& out, const Ints& axis, bool keepdims,
                     const More&... more) -> Anything {
        Calculation operand;
        return finish_exactly(name, operand, reduce(operand(x), to_axes(axis), keepdims, more...),
                              out);
      },
      "x"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false,
      extra...);
}

template <class Options>
auto with_options(Expr (*function)(const Expr&, const Options&)) {
  return [function](const Expr& x, const auto&... options) { return function(x, {options...}); };
}

auto with_dtype(Expr (*function)(const Expr&, const SumOptions&)) {
  return [function](const Expr& x, const Axes& axis, bool keepdims, const DTypeLike& type) {
    return function(x, {axis, keepdims, optional_dtype(type)});
  };
}

SelectOptions to_options(std::optional<int> axis, const std::string& mode) {
  return {axis, static_cast<IndexMode>(to_choice("mode", mode, {"raise", "clip", "drop"}))};
}

/// A list has no device of its own, so it goes to the array's.
nb::object beside(const Array& x, nb::handle given, nb::handle type = nb::none()) {
  return is_list(given) || is_host_number(given)
             ? helper("_core", "asarray")(given, type, x.device())
             : nb::borrow(given);
}

void bind_selection(nb::module_& module) {
  module.def(
      "take",
      [](const ArrayLike& source, const ArrayLike& given, const ArrayLike& out,
         std::optional<int> axis, const std::string& mode) -> Anything {
        const SelectOptions options = to_options(axis, mode);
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

}  // namespace

void bind_reductions(nb::module_& module) {
  define<DTypeLike>(module, "sum", with_dtype(sum), "dtype"_a = nb::none(),
                    "The sum. Integers widen to 64 bits.");
  define<DTypeLike>(module, "prod", with_dtype(prod), "dtype"_a = nb::none(),
                    "The product. Integers widen to 64 bits.");
  define(module, "min", with_options(min), "The least element; NaN if there is one.");
  define(module, "max", with_options(max), "The greatest element; NaN if there is one.");
  define(module, "mean", with_options(mean), "The arithmetic mean.");
  define(module, "any", with_options(any), "Whether any element is not zero.");
  define(module, "all", with_options(all), "Whether no element is zero.");
  define(module, "argmin", with_options(argmin),
         "The first position of the least element, or of a NaN.");
  define(module, "argmax", with_options(argmax),
         "The first position of the greatest element, or of a NaN.");
  define<double>(module, "var", with_options(var), "correction"_a = 0,
                 "The variance, over the count less `correction`.");
  define<double>(module, "std", with_options(stddev), "correction"_a = 0,
                 "The square root of var.");
  define<double>(module, "vector_norm", with_options(vector_norm), "ord"_a = 2,
                 "The norm of any order, infinities included.");
  module.def(
      "vecdot",
      [](const Operand& x1, const Operand& x2, const ArrayLike& out, int axis) -> Anything {
        Calculation operand;
        const Expr first = operand(x1);
        return finish_exactly("vecdot", operand, vecdot(first, operand(x2), {axis}), out);
      },
      "x1"_a, "x2"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = -1,
      "The sum of conj(x1) * x2 along an axis.");
  bind_selection(module);
}

}  // namespace sennit::python
