// Reading and writing with square brackets.
#include "bindings.hpp"

namespace sennit::python {
namespace {

Index to_index(nb::handle item) {
  if (item.is_none()) return newaxis;
  if (item.is(Py_Ellipsis)) return ellipsis;
  if (PySlice_Check(item.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  if (PyIndex_Check(item.ptr()) == 0 || PyBool_Check(item.ptr()) ||
      nb::getattr(item, "ndim", nb::int_(0)).not_equal(nb::int_(0))) {
    fail<TypeError>(
        "an index is made of integers, slices, None and ..., not {}; for arrays and masks, use "
        "take, put or where",
        class_name(item));
  }
  const i64 position = PyNumber_AsSsize_t(item.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

std::vector<Index> to_indices(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return {to_index(key)};
  std::vector<Index> indices;
  for (const nb::handle item : key) indices.push_back(to_index(item));
  return indices;
}

Result indexed(nb::handle self, const Anything& key) {
  return view_of(self, [indices = to_indices(key)](const Array& a) { return a[indices]; });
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
  Array src =
      call.input(is_list(value) ? helper("_foreign", "from_literal")(value, to_python(out.dtype()))
                                : nb::object(value));
  // As in NumPy, leading axes of length 1 that the output lacks are dropped.
  while (src.ndim() > out.ndim() && src.shape(0) == 1) src = src[0];
  call.run([&] { copy(src, out); });
}

}  // namespace

void bind_indexing(nb::class_<Array>& array, nb::class_<Traced>& traced) {
  array.def("__getitem__", indexed, "key"_a.none())
      .def("__setitem__", assign, "key"_a.none(), "value"_a);
  traced.def("__getitem__", indexed, "key"_a.none());
}

}  // namespace sennit::python
