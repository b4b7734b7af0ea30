// The Array class, and the functions that make views.
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "export.hpp"

namespace sennit::python {
namespace {

/// `f(1, 2)` and `f((1, 2))` alike.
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

Array reshaped(const Array& self, const Dims& shape) {
  Call call;
  call.input(self);
  return call.run([&] { return self.reshape(shape); });
}

void assign(const Array& self, const Anything& key, const ArrayLike& value) {
  const Array out = self[to_indices(key)];
  Call call;
  call.output(out);
  if (is_number(value)) {
    const Scalar scalar = to_scalar("the value", value);
    const Array nothing = out[{newaxis}].slice(0, {0, 0});
    call.run([&] { copy(nothing, out[{newaxis}], {.fill = scalar}); });
    return;
  }
  Array src = call.input(value);
  // As in NumPy, leading axes of length 1 that the output lacks are dropped.
  while (src.ndim() > out.ndim() && src.shape(0) == 1) src = src[0];
  call.run([&] { copy(src, out); });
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

void bind_view_methods(nb::class_<Array>& array) {
  array.def_prop_ro("T", &Array::T, "A view with the axes reversed.")
      .def_prop_ro("mT", matrix_transpose, "A view with the last two axes swapped.")
      .def_prop_ro("real", [](const Array& self) { return real(self); })
      .def_prop_ro("imag", [](const Array& self) { return imag(self); })
      .def(
          "__getitem__",
          [](const Array& self, const Anything& key) { return self[to_indices(key)]; },
          "key"_a.none())
      .def("__setitem__", assign, "key"_a.none(), "value"_a)
      .def(
          "permute",
          [](const Array& self, const nb::args& axes) {
            return self.permute(spread_dims("axes", axes));
          },
          "axes"_a, "A view whose axis i is this array's axis axes[i].")
      .def(
          "reshape",
          [](const Array& self, const nb::args& shape) {
            return reshaped(self, spread_dims("shape", shape));
          },
          "shape"_a, "A view where the strides allow it, otherwise a copy. One length may be -1.")
      .def(
          "view",
          [](const Array& self, const DTypeLike& type) { return self.view(to_dtype(type)); },
          "dtype"_a, "A view of the same bytes as another type.");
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

void bind_view_functions(nb::module_& module) {
  const auto view = [](const ArrayLike& x) { return to_array(x); };
  module.def(
      "broadcast_to",
      [=](const ArrayLike& x, const Ints& shape) {
        return broadcast_to(view(x), to_dims("shape", shape));
      },
      "x"_a, "shape"_a, "A view that repeats the array over a shape.");
  module.def(
      "permute_dims",
      [=](const ArrayLike& x, const Ints& axes) { return view(x).permute(to_dims("axes", axes)); },
      "x"_a, "axes"_a, "A view whose axis i is the array's axis axes[i].");
  module.def(
      "moveaxis",
      [=](const ArrayLike& x, int source, int destination) {
        return moveaxis(view(x), source, destination);
      },
      "x"_a, "source"_a, "destination"_a, "A view with one axis moved.");
  module.def(
      "matrix_transpose", [=](const ArrayLike& x) { return matrix_transpose(view(x)); }, "x"_a,
      "A view with the last two axes swapped.");
  module.def(
      "expand_dims", [=](const ArrayLike& x, int axis) { return expand_dims(view(x), axis); },
      "x"_a, "axis"_a = 0, "A view with a new axis of length 1.");
  module.def(
      "flip",
      [=](const ArrayLike& x, const Ints& axis) {
        return axis.is_none() ? flip(view(x)) : flip(view(x), to_dims("axis", axis));
      },
      "x"_a, "axis"_a = nb::none(), "A view with the given axes, or all, reversed.");
  module.def(
      "squeeze",
      [=](const ArrayLike& x, const Ints& axis) {
        return axis.is_none() ? squeeze(view(x)) : squeeze(view(x), to_dims("axis", axis));
      },
      "x"_a, "axis"_a = nb::none(), "A view without the given axes of length 1, or all of them.");
  module.def(
      "reshape",
      [=](const ArrayLike& x, const Ints& shape) {
        return reshaped(view(x), to_dims("shape", shape));
      },
      "x"_a, "shape"_a,
      "A view where the strides allow it, otherwise a copy. One length may be -1.");
  module.def(
      "real", [=](const ArrayLike& x) { return real(view(x)); }, "x"_a,
      "A view of the real parts.");
  module.def(
      "imag", [=](const ArrayLike& x) { return imag(view(x)); }, "x"_a,
      "A view of the imaginary parts.");
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Array> array(
      module, "Array", nb::type_slots(array_slots), nb::is_weak_referenceable(),
      "A strided view of memory on one device. `asarray` and `empty` make them.");
  bind_properties(array);
  bind_view_methods(array);
  bind_conversions(array);
  bind_export(array);
  bind_view_functions(module);
}

}  // namespace sennit::python
