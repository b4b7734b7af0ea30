// copy, pad, concat and stack.
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "cpu/host.hpp"
#include "numpy_arrays.hpp"

namespace sennit::python {
namespace {

SENNIT_PYTHON_TYPE(Widths, "int | collections.abc.Sequence[int | collections.abc.Sequence[int]]");
SENNIT_PYTHON_TYPE(Arrays, "collections.abc.Iterable[sennit._types.ArrayLike]");

void expect_copy_of(const Array& array, Call& call) {
  if (array.nbytes() < cpu::limits().task_bytes / 4 && on_cpu(array)) call.expect_brief_work();
}

Array copy_self(const Array& self) {
  Call call;
  expect_copy_of(call.input(self), call);
  return call.run([&] { return copy(self); });
}

Anything copy_with(nb::handle source, nb::handle out, const CopyOptions& options) {
  const auto is_on_cpu = [](nb::handle value) {
    return nb::isinstance<Array>(value) ? on_cpu(nb::cast<const Array&>(value))
                                        : is_numpy_array(value);
  };
  Call call;
  if (!is_on_cpu(source) || !(out.is_none() || is_on_cpu(out))) {
    const Array src = call.input(source);
    return call.run_into(
        out, [&](const Array& into) { copy(src, into, options); },
        [&] { return copy(src, options); });
  }
  const Array src = call.borrowed(source);
  if (out.is_none()) {
    expect_copy_of(src, call);
    return nb::cast(call.run([&] { return copy(src, options); }));
  }
  const Output into = call.borrowed(out, Use::output);
  expect_copy_of(into, call);
  call.run([&] { copy(src, into, options); });
  return nb::borrow(out);
}

Anything copy_array(const ArrayLike& source, const ArrayLike& out, const DTypeLike& dtype,
                    const Number& scale, const Number& fill) {
  CopyOptions options{optional_dtype(dtype), to_real("scale", scale)};
  if (!fill.is_none()) options.fill = to_scalar("fill", fill);
  if (is_tracing() && out.is_none())
    return run_or_trace("copy", source, [options](const Array& x) { return copy(x, options); });
  return copy_with(source, out, options);
}

PadWidth to_width(nb::handle given) {
  const Dims ends = to_dims("widths", given);
  if (ends.empty() || ends.size() > 2)
    fail("pad: a width is one number or two, not {}", to_string(ends));
  return {ends[0], ends.back()};
}

std::vector<PadWidth> to_widths(nb::handle given) {
  const bool nested = is_sequence(given) && (nb::len(given) == 0 || is_sequence(given[0]));
  if (!nested) return {to_width(given)};
  std::vector<PadWidth> widths;
  for (const nb::handle each : given) widths.push_back(to_width(each));
  return widths;
}

Anything pad_array(const ArrayLike& source, const Widths& given, const ArrayLike& out_or_mode,
                   std::string mode, const Number& value, const DTypeLike& dtype,
                   const Number& scale, const Number& constant_values) {
  // NumPy takes `mode` where Sennit takes `out`.
  const bool is_mode = nb::isinstance<nb::str>(out_or_mode);
  if (is_mode && mode != "constant") fail<TypeError>("pad: the mode is given twice");
  if (!constant_values.is_none() && value.not_equal(nb::int_(0)))
    fail<TypeError>("pad: the value is given twice");
  if (is_mode) mode = nb::cast<std::string>(out_or_mode);
  const nb::handle out = is_mode ? nb::none() : nb::handle(out_or_mode);
  const PadOptions options{static_cast<PadMode>(to_choice(
                               "mode", mode, {"constant", "edge", "reflect", "symmetric", "wrap"})),
                           to_scalar("value", constant_values.is_none() ? value : constant_values),
                           optional_dtype(dtype), to_real("scale", scale)};
  const std::vector<PadWidth> widths = to_widths(given);
  if (is_tracing())
    return traced_call(
        {source}, [&](const auto& in) { return lazy::pad(in[0], widths, options); }, out);
  Call call;
  const Array src = call.input(source);
  return call.run_into(
      out, [&](const Array& into) { pad(src, widths, into, options); },
      [&] { return pad(src, widths, options); });
}

template <bool stacks>
Anything join(const Arrays& given, const ArrayLike& out_or_axis, const Ints& named_axis) {
  const bool axis_is_default = PyLong_Check(named_axis.ptr()) && named_axis.equal(nb::int_(0));
  const auto [out, positional_axis] =
      out_and_axis(stacks ? "stack" : "concat", out_or_axis,
                   axis_is_default ? nb::none() : nb::handle(named_axis));
  const int axis = optional_axis(positional_axis).value_or(0);
  const bool flattens = named_axis.is_none() && positional_axis.is_none();
  const nb::tuple operands(given);
  if (is_tracing()) {
    const auto joined = [&](std::vector<Expr> parts) {
      for (Expr& part : parts) part = flattens ? part.reshape({-1}) : part;
      return stacks ? lazy::stack(parts, {axis}) : lazy::concat(parts, {axis});
    };
    return traced_call({operands.begin(), operands.end()}, joined, out);
  }
  Call call;
  std::vector<Array> arrays = inputs_together(call, operands);
  if (flattens) {
    for (Array& array : arrays) array = call.run([&] { return array.reshape({-1}); });
  }
  return call.run_into(
      out,
      [&](const Array& into) {
        stacks ? stack(arrays, into, {axis}) : concat(arrays, into, {axis});
      },
      [&] { return stacks ? stack(arrays, {axis}) : concat(arrays, {axis}); });
}

}  // namespace

void bind_copy(nb::module_& module) {
  nb::borrow<nb::class_<Array>>(module.attr("Array"))
      .def("copy", copy_self, "A row-major copy on the same device.");
  module.def(
      "copy", copy_array, "src"_a, "out"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
      "scale"_a = 1, "fill"_a = nb::none(),
      "Moves any view into any other, on one device or between two, converting and scaling it.\n\n"
      "Without `fill`, `src` broadcasts to the shape of `out`. With it, the two are aligned at "
      "their\n"
      "first elements: what does not fit is cropped, and the rest of `out` becomes `fill`.\n"
      "Returns `out`, or without one a contiguous Array on the device of `src`.");
  module.def("pad", pad_array, "src"_a, "widths"_a, "out"_a = nb::none(), nb::kw_only(),
             "mode"_a = "constant", "value"_a = 0, "dtype"_a = nb::none(), "scale"_a = 1,
             "constant_values"_a = nb::none(),
             "Pads by NumPy's widths, in its mode constant, edge, reflect, symmetric or wrap.\n\n"
             "`constant_values` is NumPy's name for `value`.");
  for (const char* name : {"concat", "concatenate"}) {
    module.def(name, join<false>, "arrays"_a, "out"_a = nb::none(), nb::kw_only(),
               "axis"_a.none() = 0,
               "Joins arrays along an existing axis, promoting their types. With axis=None it "
               "flattens them.");
  }
  module.def("stack", join<true>, "arrays"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = 0,
             "Joins arrays of one shape along a new axis, promoting their types.");
}

}  // namespace sennit::python
