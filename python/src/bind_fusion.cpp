// The part of `fuse` that every call goes through. _fusion.py traces.
#include <nanobind/stl/vector.h>

#include <atomic>

#include "bindings.hpp"
#include "expr/schedule.hpp"

namespace sennit::python {
namespace {

struct Plan {
  expr::Schedule schedule;
  /// Those that the function refers to, and is not passed.
  std::vector<Array> captured;
};

/// A call's arguments, sorted by kind, and all that its plan depends on.
class Signature {
 public:
  explicit Signature(nb::handle pinned) : pinned_(pinned) {}

  void add(nb::handle value) {
    const bool is_pinned =
        PySet_Size(pinned_.ptr()) > 0 && nb::borrow<nb::set>(pinned_).contains(kinds.size());
    if (is_host_number(value) && !PyBool_Check(value.ptr())) {
      const Scalar number = to_scalar("a number", value);
      note(static_cast<i64>(number.value().index()));
      note(reinterpret_cast<i64>(Py_TYPE(value.ptr())));
      if (!is_pinned) return add_kind('n', numbers, number);
    } else if (is_array(value)) {
      const Array array = call.input(value);
      note_layout(array);
      for (const i64 stride : array.strides()) note(stride);
      return add_kind('a', arrays, array);
    }
    kinds += 's';
    constants.append(helper("_fusion", "key_of")(value));
  }

  void add_output(nb::handle value) {
    out.push_back(to_array(value, Use::output));
    call.output(out.back());
    note_layout(out.back());
  }

  nb::object key() const {
    const std::string text = kinds + '\0' + layouts_;
    const nb::bytes bytes(text.data(), text.size());
    return constants.empty() ? nb::object(bytes) : nb::make_tuple(bytes, nb::tuple(constants));
  }

  Call call;
  /// For each argument, 'a'rray, 'n'umber or 's'tatic.
  std::string kinds;
  std::vector<Array> arrays;
  std::vector<Scalar> numbers;
  nb::list constants;
  std::vector<Array> out;

 private:
  static bool is_array(nb::handle value) {
    if (nb::isinstance<Array>(value) || PyList_Check(value.ptr())) return true;
    if (PyType_Check(value.ptr()) || is_host_number(value)) return false;
    const auto has = [&](const char* name) { return nb::hasattr(value, name); };
    return PyObject_CheckBuffer(value.ptr()) != 0 || has("__dlpack__") || has("__array__") ||
           has("__cuda_array_interface__") || has("__array_interface__");
  }

  template <class Item>
  void add_kind(char kind, std::vector<Item>& items, const Item& item) {
    kinds += kind;
    if (items.empty()) items.reserve(4);
    items.push_back(item);
  }

  void note(i64 value) { layouts_.append(reinterpret_cast<const char*>(&value), sizeof(value)); }

  void note_layout(const Array& array) {
    note(reinterpret_cast<i64>(&array.device().state()));
    note(static_cast<i64>(array.dtype()) << 8 | array.ndim());
    for (const i64 length : array.shape()) note(length);
  }

  nb::handle pinned_;
  std::string layouts_;
};

/// Runs `function(stand-ins)`, which returns the results as a list, and plans those.
nb::object trace(const Signature& signature, nb::handle function) {
  static std::atomic<u64> traces = 0;
  const std::shared_ptr<u64> tracing(&(current_trace = ++traces), [](u64* trace) { *trace = 0; });
  std::vector<Traced> stand_ins;
  stand_ins.reserve(signature.arrays.size());
  for (const Array& array : signature.arrays) {
    stand_ins.push_back({expr::array_parameter(static_cast<int>(stand_ins.size()), array), true});
  }
  std::vector<Expr> results;
  for (const nb::handle result : function(stand_ins)) results.push_back(Calculation()(result));
  Plan plan{expr::Schedule(expr::goals_for(results, signature.out)), {}};
  plan.schedule.for_each_fixed([&](const Array& array) { plan.captured.push_back(array); });
  return nb::cast(std::move(plan));
}

Anything call_fused(nb::handle fused, const nb::tuple& args, const nb::dict& keywords,
                    const Anything& out) {
  static const nb::handle plans = PyUnicode_InternFromString("plans");
  static const nb::handle pinned = PyUnicode_InternFromString("pinned");
  if (is_tracing()) {
    if (!out.is_none())
      fail<TypeError>("inside a fused function, return the result; its caller passes out");
    return fused.attr("function")(*args, **keywords);
  }
  const nb::object pinned_positions = fused.attr(pinned);
  Signature signature(pinned_positions);
  for (const nb::handle value : args) signature.add(value);
  for (const auto& [name, value] : keywords) {
    signature.add(value);
    signature.constants.append(name);
  }
  if (nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out)) {
    for (const nb::handle each : out) signature.add_output(each);
  } else if (!out.is_none()) {
    signature.add_output(out);
  }

  const nb::object key = signature.key();
  nb::object entry = nb::borrow(PyDict_GetItemWithError(fused.attr(plans).ptr(), key.ptr()));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (!entry || entry[1]().is(Py_True)) {
    const auto plan =
        nb::cpp_function([&](nb::handle function) { return trace(signature, function); });
    entry = fused.attr("trace")(key, signature.kinds.c_str(), args, keywords, plan);
    // An argument has been pinned, which changes the key.
    if (entry.is_none()) return call_fused(fused, args, keywords, out);
  }
  const auto& plan = nb::cast<const Plan&>(entry[0]);
  if (const nb::object derive = entry[2]; !derive.is_none()) {
    const nb::object derived = derive(args, keywords);
    if (derived.is_none()) return call_fused(fused, args, keywords, out);
    for (const nb::handle number : derived)
      signature.numbers.push_back(to_scalar("a number", number));
  }
  for (const Array& array : plan.captured) signature.call.input(array);
  signature.call.run([&] {
    if (signature.out.empty()) signature.out = plan.schedule.make_outputs();
    plan.schedule.run({signature.arrays, signature.numbers, signature.out});
  });
  if (!out.is_none()) return out;
  return nb::object(entry[3]).is(Py_True) ? nb::cast(signature.out[0])
                                          : nb::tuple(nb::cast(signature.out));
}

void bind_traced(nb::class_<Traced>& traced) {
  const auto has_no_value = [](const Traced& /*self*/, const nb::args& /*args*/,
                               const nb::kwargs& /*keywords*/) {
    fail<TypeError>(
        "a fused function is traced before its arrays have values, so it cannot branch on one, or "
        "pass one to "
        "anything but Sennit's element-wise functions, reductions and views; use sennit.where, or "
        "do this outside it");
  };
  for (const char* name : {"__bool__", "__int__", "__float__", "__complex__", "__index__",
                           "__array__", "item", "numpy", "tolist"}) {
    traced.def(name, has_no_value);
  }
  traced.def_prop_ro("shape", [](const Traced& self) { return to_python(self.expr.shape()); })
      .def_prop_ro("dtype", [](const Traced& self) { return to_python(self.expr.dtype()); })
      .def_prop_ro("ndim", [](const Traced& self) { return self.expr.ndim(); })
      .def_prop_ro("size", [](const Traced& self) { return product(self.expr.shape()); })
      .def_prop_ro("device",
                   [](const Traced& self) { return self.expr.value().device.value_or(Device()); })
      .def("__len__",
           [](const Traced& self) {
             return self.expr.shape()[checked_axis("len", 0, self.expr.ndim())];
           })
      .def("__setitem__",
           [](const Traced& /*self*/, const nb::args& /*args*/) {
             fail<TypeError>(
                 "a fused function cannot assign to elements; return the value, and pass a view as "
                 "out");
           })
      .def("__repr__", [](const Traced& self) {
        return fmt::format("<traced {} array of shape {}>", to_string(self.expr.dtype()),
                           to_string(self.expr.shape()));
      });
  traced.attr("__array_ufunc__") = nb::none();
}

}  // namespace

void bind_fusion(nb::module_& module, nb::class_<Traced>& traced) {
  bind_traced(traced);
  const nb::class_<Plan> plan(module, "_Plan");
  module.def("_call_fused", call_fused, "fused"_a, "args"_a, "keywords"_a, "out"_a.none());
  module.def(
      "_number_parameter",
      [](int index, const Number& example) {
        return Traced{
            typed_like(example, expr::number_parameter(index, to_scalar("a number", example)))};
      },
      "index"_a, "example"_a);
}

}  // namespace sennit::python
