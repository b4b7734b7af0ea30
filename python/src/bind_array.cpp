// The Array class, and the functions that make views.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "export.hpp"
#include "expr/graph.hpp"

namespace sennit::python {
namespace {

/// Reads dimensions that are given either as `f(1, 2)` or as `f((1, 2))`.
Dims spread_dims(std::string_view name, const nb::args& arguments) {
  return arguments.size() == 1 ? to_dims(name, arguments[0]) : to_dims(name, arguments);
}

Anything item_of(const Array& self) {
  Call call;
  call.input(self);
  const auto read = [&]<class T>(T) { return call.run([&] { return self.item<T>(); }); };
  switch (kind_of(self.dtype())) {
    case Kind::boolean: return nb::cast(read(bool{}));
    case Kind::signed_integer: return nb::cast(read(i64{}));
    case Kind::unsigned_integer: return nb::cast(read(u64{}));
    case Kind::real: return nb::cast(read(double{}));
    default: {
      const auto value = read(std::complex<double>{});
      return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
    }
  }
}

Result reshaped(nb::handle x, const Dims& shape) {
  if (nb::isinstance<Traced>(x)) {
    const auto& traced = nb::cast<const Traced&>(x);
    return nb::cast(traced.view(traced.expr.reshape(shape)));
  }
  Call call;
  const Array array = call.input(x);
  if (!is_tracing()) return nb::cast(call.run([&] { return array.reshape(shape); }));
  return nb::cast(Traced{expr::reshaped(array, shape), true});
}

Result reshape_function(const ArrayLike& x, const Ints& given, std::optional<bool> copies) {
  const Dims shape = to_dims("shape", given);
  if (copies == true) return reshaped(helper("_arrays", "copy_of")(x), shape);
  if (copies == false && !nb::isinstance<Traced>(x)) {
    const Array array = to_array(x, Use::shared_input);
    const Dims resolved = Expr(array).reshape(shape).shape();
    if (!reshaped_strides(array.shape(), array.strides(), resolved)) {
      fail("reshape: turning shape {} with strides {} into {} needs a copy",
           to_string(array.shape()), to_string(array.strides()), to_string(resolved));
    }
  }
  return reshaped(x, shape);
}

template <bool imaginary>
Result part(nb::handle x) {
  const auto take = [](const auto& whole) { return imaginary ? imag(whole) : real(whole); };
  if (!nb::isinstance<Traced>(x)) return nb::cast(take(to_array(x)));
  const auto& traced = nb::cast<const Traced&>(x);
  return nb::cast(traced.view(take(traced.expr)));
}

void bind_properties(nb::class_<Array>& array) {
  array.def_prop_ro("shape", [](const Array& self) { return to_python(self.shape()); })
      .def_prop_ro(
          "strides", [](const Array& self) { return to_python(self.strides()); },
          "In elements, and signed.")
      .def_prop_ro("dtype", [](const Array& self) { return to_python(self.dtype()); })
      .def_prop_ro("device", &Array::device)
      .def_prop_ro("ndim", &Array::ndim)
      .def_prop_ro("size", &Array::size)
      .def_prop_ro("nbytes", &Array::nbytes)
      .def_prop_ro("read_only", &Array::read_only)
      .def_prop_ro("is_contiguous", &Array::is_contiguous,
                   "Whether the elements are adjacent, in row-major order.")
      .def("__len__", [](const Array& self) {
        if (self.ndim() == 0) fail<TypeError>("an array with no axes has no length");
        return self.shape(0);
      });
}

template <class Class>
void bind_view_methods(nb::class_<Class>& type) {
  type.def_prop_ro(
          "T", [](nb::handle self) { return view_of(self, [](const Array& a) { return a.T(); }); },
          "A view with the axes reversed.")
      .def_prop_ro(
          "mT",
          [](nb::handle self) {
            return view_of(self, [](const Array& a) { return matrix_transpose(a); });
          },
          "A view with the last two axes swapped.")
      .def_prop_ro("itemsize", [](nb::handle self) { return size_of(Calculation()(self).dtype()); })
      .def_prop_ro("real", part<false>)
      .def_prop_ro("imag", part<true>)
      .def(
          "permute",
          [](nb::handle self, const nb::args& axes) {
            return view_of(self,
                           [&](const Array& a) { return a.permute(spread_dims("axes", axes)); });
          },
          "axes"_a, "A view whose axis i is this array's axis axes[i].")
      .def(
          "reshape",
          [](nb::handle self, const nb::args& shape) {
            return reshaped(self, spread_dims("shape", shape));
          },
          "shape"_a, "A view where the strides allow it, otherwise a copy. One length may be -1.");
}

void bind_conversions(nb::class_<Array>& array) {
  const auto as_number = [](PyTypeObject* type) {
    return [type](const Array& self) -> Anything {
      return nb::handle(reinterpret_cast<PyObject*>(type))(item_of(self));
    };
  };
  const auto in_python = [](const char* name) {
    return [name](nb::handle self) -> Anything { return helper("_arrays", name)(self); };
  };
  array
      .def(
          "to",
          [](const Array& self, const DeviceLike& given) {
            const Device device = to_device(given);
            Call call;
            call.input(self);
            return call.run([&] { return self.to(device); });
          },
          "device"_a, "This array if it is on the device, otherwise a contiguous copy there.")
      .def("item", item_of, "The only element, as a Python number.")
      .def("__bool__", [](const Array& self) { return nb::bool_(item_of(self)); })
      .def("__int__", as_number(&PyLong_Type))
      .def("__float__", as_number(&PyFloat_Type))
      .def("__complex__", as_number(&PyComplex_Type))
      .def("__index__",
           [](const Array& self) -> Anything {
             if (!is_integer(self.dtype()) || self.ndim() > 0)
               fail<TypeError>("only an integer array with no axes is an index");
             return item_of(self);
           })
      .def("numpy", in_python("to_numpy"),
           "A NumPy array: a view on the CPU, and a copy from a GPU.")
      .def(
          "tolist",
          [](nb::handle self) -> Anything { return self.attr("numpy")().attr("tolist")(); },
          "The elements as nested lists.")
      .def(
          "__array__",
          [](nb::handle self, const Anything& type, const Anything& copy) -> Anything {
            return helper("_arrays", "to_numpy")(self, type, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__iter__", in_python("iterate"))
      .def("__repr__", in_python("describe"))
      .def("__reduce__", in_python("reduce"));
}

/// Defines `name(x, ...)`. `Args` are the types of the other arguments.
template <class... Args, class View, class... Extra>
void define_view(nb::module_& module, const char* name, View view, const Extra&... extra) {
  module.def(
      name,
      [view](const ArrayLike& x, const Args&... args) {
        return view_of(x, [&](const Array& a) { return view(a, args...); });
      },
      "x"_a, extra...);
}

void bind_view_functions(nb::module_& module) {
  define_view<Ints>(
      module, "broadcast_to",
      [](const Array& x, const Ints& shape) { return broadcast_to(x, to_dims("shape", shape)); },
      "shape"_a, "A view that repeats the array over a shape.");
  define_view<Ints>(
      module, "permute_dims",
      [](const Array& x, const Ints& axes) { return x.permute(to_dims("axes", axes)); }, "axes"_a,
      "A view whose axis i is the array's axis axes[i].");
  define_view<Ints, Ints>(
      module, "moveaxis",
      [](const Array& x, const Ints& source, const Ints& destination) {
        return moveaxis(x, to_dims("source", source), to_dims("destination", destination));
      },
      "source"_a, "destination"_a, "A view with one axis moved, or several.");
  define_view<int, int>(module, "swapaxes", swapaxes, "axis1"_a, "axis2"_a,
                        "A view with two axes swapped.");
  define_view<i64, int, int>(
      module, "diagonal",
      [](const Array& x, i64 offset, int axis1, int axis2) {
        return diagonal(x, {offset, axis1, axis2});
      },
      "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
      "A view of a diagonal, which takes the place of the two axes after all the others.");
  define_view(module, "matrix_transpose", matrix_transpose,
              "A view with the last two axes swapped.");
  define_view<Ints>(
      module, "expand_dims",
      [](const Array& x, const Ints& axis) { return expand_dims(x, to_dims("axis", axis)); },
      "axis"_a = 0, "A view with a new axis of length 1, or several, counted in the result.");
  define_view<Ints>(
      module, "flip",
      [](const Array& x, const Ints& axis) {
        return axis.is_none() ? flip(x) : flip(x, to_dims("axis", axis));
      },
      "axis"_a = nb::none(), "A view with the given axes, or all, reversed.");
  define_view<Ints>(
      module, "squeeze",
      [](const Array& x, const Ints& axis) {
        return axis.is_none() ? squeeze(x) : squeeze(x, to_dims("axis", axis));
      },
      "axis"_a = nb::none(), "A view without the given axes of length 1, or all of them.");
  module.def("reshape", reshape_function, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
             "A view where the strides allow it, otherwise a copy. One length may be -1.\n\n"
             "copy=True always copies, and copy=False raises ValueError rather than copy.");
  module.def(
      "real", [](const ArrayLike& x) { return part<false>(x); }, "x"_a,
      "A view of the real parts.");
  module.def(
      "imag", [](const ArrayLike& x) { return part<true>(x); }, "x"_a,
      "A view of the imaginary parts.");
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Array> array(
      module, "Array", nb::type_slots(array_slots), nb::is_weak_referenceable(),
      "A strided view of memory on one device. `asarray` and `empty` make them.");
  bind_properties(array);
  bind_view_methods(array);
  array.def(
      "view", [](const Array& self, const DTypeLike& type) { return self.view(to_dtype(type)); },
      "dtype"_a, "A view of the same bytes as another type.");
  // NumPy's scalars leave an operator to an operand of higher priority. Its arrays have priority 0.
  array.attr("__array_priority__") = -1.0;
  bind_conversions(array);
  bind_export(array);
  bind_view_functions(module);

  nb::class_<Traced> traced(module, "_Traced", "Stands for an array inside a fused function.");
  bind_view_methods(traced);
  bind_indexing(array, traced);
  bind_fusion(module, traced);
  bind_maths(module, array, traced);
  bind_products(module, array);
}

}  // namespace sennit::python
