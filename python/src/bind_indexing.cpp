// Reading and writing with square brackets.
#include "bindings.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

/// Whether an item of a key is an array, a list or a truth value, rather than a basic index. An
/// integer array with no axes counts as an integer.
bool is_array_index(nb::handle item) {
  PyObject* object = item.ptr();
  if (PyLong_CheckExact(object) || PySlice_Check(object) || item.is_none() || item.is(Py_Ellipsis))
    return false;
  if (PyBool_Check(object) || is_list(item) || PyRange_Check(object)) return true;
  if (nb::isinstance<Traced>(item)) return true;
  const nb::object rank = nb::getattr(item, "ndim", nb::none());
  if (rank.is_none()) return false;
  return rank.not_equal(nb::int_(0)) || to_array(item).dtype() == DType::bool_;
}

/// `Item` is Index or Subscript.
template <class Item>
Item to_basic_index(nb::handle item) {
  if (item.is_none()) return newaxis;
  if (item.is(Py_Ellipsis)) return ellipsis;
  if (PySlice_Check(item.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  if (PyIndex_Check(item.ptr()) == 0) {
    fail<TypeError>("an index is made of integers, slices, None, ..., arrays and masks, not {}",
                    class_name(item));
  }
  const i64 position = PyNumber_AsSsize_t(item.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

/// Returns the key as basic indices, or nothing if it holds an array.
std::optional<std::vector<Index>> to_basic_key(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) {
    if (is_array_index(key)) return std::nullopt;
    return std::vector{to_basic_index<Index>(key)};
  }
  std::vector<Index> indices;
  for (const nb::handle item : key) {
    if (is_array_index(item)) return std::nullopt;
    indices.push_back(to_basic_index<Index>(item));
  }
  return indices;
}

/// Traces indexing with arrays. One array among whole slices is a gather, which fuses. Any other
/// key becomes a step of its own.
Result traced_selection(nb::handle self, nb::handle key) {
  std::vector<nb::handle> operands{self};
  std::vector<Subscript> items;
  std::vector<std::size_t> array_places;
  bool others_are_whole = true;
  const nb::tuple parts =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  for (const nb::handle item : parts) {
    if (is_array_index(item)) {
      array_places.push_back(items.size());
      operands.push_back(item);
      items.emplace_back(ellipsis);
    } else {
      items.push_back(to_basic_index<Subscript>(item));
      others_are_whole = others_are_whole && PySlice_Check(item.ptr()) &&
                         item.equal(nb::slice(nb::none(), nb::none(), nb::none()));
    }
  }
  return traced_call(operands, [&](const std::vector<Expr>& in) {
    for (const Expr& index : std::span(in).subspan(1)) {
      if (index.dtype() == DType::bool_) refuse_tracing("indexing with a mask");
    }
    if (in.size() == 2 && others_are_whole && std::ssize(items) <= in[0].ndim() &&
        product(in[0].shape()) > 0)
      return lazy::take(in[0], in[1], {.axis = static_cast<int>(array_places[0])});
    const auto select = [items, array_places](std::span<const Array> arrays) {
      std::vector<Subscript> filled = items;
      for (std::size_t i = 0; i < array_places.size(); ++i) filled[array_places[i]] = arrays[i + 1];
      return getitem(arrays[0], filled);
    };
    return expr::called_after_trial("index", select, in, true);
  });
}

Result indexed(nb::handle self, const Anything& key) {
  if (const auto indices = to_basic_key(key))
    return view_of(self, [&](const Array& a) { return a[*indices]; });
  if (is_tracing()) return traced_selection(self, key);
  Call call;
  const Array x = call.input(self);
  const std::vector<Subscript> items = to_key(call, x.device(), key);
  return nb::cast(call.run([&] { return getitem(x, items); }));
}

void assign_selected(const Array& x, nb::handle key, nb::handle value) {
  refuse_tracing("assigning with an array or a mask", "it writes into an array");
  Calculation operand;
  Call& call = operand.call;
  call.output(x);
  const std::vector<Subscript> items = to_key(call, x.device(), key);
  if (is_host_number(value)) {
    const Expr number = operand(value);
    return call.run([&] { setitem(x, items, number); });
  }
  // As with a basic key, the values may be on any device.
  const Array values = beside(call, x, value, to_python(x.dtype()));
  call.run([&] { setitem(x, items, values.to(x.device())); });
}

void assign(const Array& self, const Anything& key, const ArrayLike& value) {
  const auto indices = to_basic_key(key);
  if (!indices) return assign_selected(self, key, value);
  const Array out = self[*indices];
  Call call;
  call.output(out);
  if (is_number(value)) {
    const Scalar scalar = to_scalar("the value", value);
    // A copy from an empty source leaves the whole output to the fill value.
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

std::vector<Subscript> to_key(Call& call, const Device& device, nb::handle key) {
  std::vector<Subscript> items;
  for (const nb::handle item :
       nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key)) {
    if (!is_array_index(item)) {
      items.push_back(to_basic_index<Subscript>(item));
      continue;
    }
    const Array array = beside(call, device, item);
    // An empty list has no type of its own.
    const bool is_untyped = array.size() == 0 && (is_list(item) || PyRange_Check(item.ptr()));
    items.emplace_back(is_untyped ? empty(array.shape(), DType::int64, device) : array);
  }
  return items;
}

void bind_indexing(nb::class_<Array>& array, nb::class_<Traced>& traced) {
  array.def("__getitem__", indexed, "key"_a.none())
      .def("__setitem__", assign, "key"_a.none(), "value"_a);
  traced.def("__getitem__", indexed, "key"_a.none());
}

}  // namespace sennit::python
