// The functions that rearrange arrays and are more than one view.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace sennit::python {
namespace {

SENNIT_PYTHON_TYPE(ArrayTuple, "tuple[Array, ...]");

ArrayTuple grids_of(const nb::args& given, const std::string& indexing, bool sparse) {
  const MeshgridOptions options{
      static_cast<GridIndexing>(to_choice("indexing", indexing, {"xy", "ij"})), sparse};
  Call call;
  const std::vector<Array> arrays = inputs_together(call, given);
  return nb::tuple(nb::cast(call.run([&] { return meshgrid(arrays, options); })));
}

ArrayTuple broadcast_all(const nb::args& given) {
  if (Call call; !is_tracing())
    return nb::tuple(nb::cast(broadcast_arrays(inputs_together(call, given))));
  std::vector<Dims> shapes;
  for (const nb::handle each : given) shapes.push_back(Calculation()(each).shape());
  const Dims shape = broadcast_shapes(shapes);
  nb::list views;
  for (const nb::handle each : given)
    views.append(view_of(each, [&](const Array& x) { return broadcast_to(x, shape); }));
  return nb::tuple(views);
}

ArrayTuple slices_of(const ArrayLike& x, int axis) {
  if (!nb::isinstance<Traced>(x)) return nb::tuple(nb::cast(unstack(to_array(x), axis)));
  return nb::tuple(view_of(x, [&](const Array& a) { return moveaxis(a, axis, 0); }));
}

template <Expr (*triangle)(const Expr&, const TriangleOptions&)>
Result triangle_of(const ArrayLike& x, const Integer& k) {
  Calculation operand;
  return operand.finish(triangle(operand(x), {to_clamped_integer("k", k)}));
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  module.def(
      "broadcast_shapes",
      [](const nb::args& given) {
        std::vector<Dims> shapes;
        for (const nb::handle each : given) shapes.push_back(to_dims("a shape", each));
        return to_python(broadcast_shapes(shapes));
      },
      "shapes"_a, "The shape that all of these broadcast to.");
  module.def("broadcast_arrays", broadcast_all, "arrays"_a,
             "Views that repeat the arrays over their common shape.");
  module.def("unstack", slices_of, "x"_a, "axis"_a = 0, "A view for each index along an axis.");
  module.def("meshgrid", grids_of, "arrays"_a, "indexing"_a = "xy", "sparse"_a = false,
             "For each vector, a new array that repeats it over the grid that they all span.\n\n"
             "'xy' swaps the grid's first two axes, and 'ij' does not. With `sparse` the results "
             "only\nbroadcast to the grid.");
  module.def(
      "roll",
      [](const ArrayLike& source, const Ints& shift, const Ints& axis) -> Result {
        const Dims shifts = to_dims("shift", shift);
        const RollOptions options{to_axes(axis)};
        if (is_tracing())
          return traced_call({source},
                             [&](const auto& in) { return lazy::roll(in[0], shifts, options); });
        Call call;
        const Array x = call.input(source);
        return nb::cast(call.run([&] { return roll(x, shifts, options); }));
      },
      "x"_a, "shift"_a, "axis"_a = nb::none(),
      "Moves the elements along the axes, and around their ends. With no axis, as though flat.");
  module.def(
      "tile",
      [](const ArrayLike& source, const Ints& repetitions) -> Result {
        const Dims counts = to_dims("repetitions", repetitions);
        return run_or_trace("tile", source, [=](const Array& x) { return tile(x, counts); });
      },
      "x"_a, "repetitions"_a, "Repeats the whole array along each axis.");
  module.def("tril", triangle_of<tril>, "x"_a, "k"_a = 0,
             "Each matrix, with zeros above its k-th diagonal.");
  module.def("triu", triangle_of<triu>, "x"_a, "k"_a = 0,
             "Each matrix, with zeros below its k-th diagonal.");
  module.def(
      "_diff",
      [](const ArrayLike& x, i64 n, int axis) -> Result {
        Calculation operand;
        return operand.finish(diff(operand(x), {n, axis}));
      },
      "x"_a, "n"_a, "axis"_a);
  module.def(
      "_together",
      [](const nb::args& given) {
        Call call;
        return inputs_together(call, given);
      },
      "objects"_a);
}

}  // namespace sennit::python
