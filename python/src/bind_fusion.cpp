// The part of `fuse` that every call goes through. The tracing itself is in _fusion.py.
#include <nanobind/stl/vector.h>

#include <atomic>

#include "bindings.hpp"
#include "expr/plan_key.hpp"
#include "expr/schedule.hpp"

namespace sennit::python {
namespace {

struct Plan {
  expr::Schedule schedule;
  /// The arrays that the function reads from outside, rather than from its arguments.
  std::vector<Array> captured;
  /// Whether the function returns an array, and not a tuple of them.
  bool is_single;
  /// Whether the function read some array's elements while it was traced.
  bool read_values;
  i64 calls = 0;
};

bool is_method(nb::handle value) {
  static const nb::handle type =
      nb::object(nb::module_::import_("types").attr("MethodType")).release();
  return value.type().is(type);
}

/// Whether everything that the function reads from outside is as it was when traced.
/// _surroundings.py lists the checks: attributes, dictionary entries, and collections' items.
bool still_hold(nb::handle checks) {
  const nb::object missing = checks[3];
  for (const nb::handle check : nb::borrow<nb::list>(checks[0])) {
    const nb::object now = nb::getattr(check[0], nb::object(check[1]), missing);
    // Each look-up of a method makes a new object.
    if (!now.is(check[2]) && !(is_method(now) && now.equal(check[2]))) return false;
  }
  for (const nb::handle check : nb::borrow<nb::list>(checks[1])) {
    PyObject* now = PyDict_GetItem(check[0].ptr(), check[1].ptr());
    if ((now != nullptr ? now : missing.ptr()) != check[2].ptr()) return false;
  }
  for (const nb::handle check : nb::borrow<nb::list>(checks[2])) {
    const nb::tuple before = check[1];
    const nb::object collection = check[0];
    if (nb::len(collection) != before.size()) return false;
    if (before.empty()) continue;
    auto item = before.begin();
    for (const nb::handle now : collection) {
      if (!now.is(*item++)) return false;
    }
  }
  return true;
}

/// A call's arguments, sorted by kind, and the key under which its plan is cached.
class Signature {
 public:
  explicit Signature(nb::handle pinned) : pinned_(pinned) {}

  void add(nb::handle value) {
    const bool is_pinned =
        PySet_Size(pinned_.ptr()) > 0 && nb::borrow<nb::set>(pinned_).contains(kinds.size());
    if (is_host_number(value) && !PyBool_Check(value.ptr())) {
      const Scalar number = to_scalar("a number", value);
      layouts_.add(static_cast<i64>(number.value().index()));
      layouts_.add(reinterpret_cast<i64>(Py_TYPE(value.ptr())));
      if (!is_pinned) return add_kind('n', numbers, number);
    } else if (is_array(value)) {
      const Array array = call.input(value);
      layouts_.add_input(array);
      return add_kind('a', arrays, array);
    }
    kinds += 's';
    constants.append(helper("_fusion", "key_of")(value));
  }

  void add_output(nb::handle value) {
    out.push_back(to_array(value, Use::output));
    call.output(out.back());
    layouts_.add_output(out.back());
  }

  nb::object key() const {
    const std::string text = (kinds + '\0').append(layouts_.bytes());
    const nb::bytes bytes(text.data(), text.size());
    return constants.empty() ? nb::object(bytes) : nb::make_tuple(bytes, nb::tuple(constants));
  }

  Call call;
  /// One letter for each argument: 'a' for an array, 'n' for a number, 's' for a static value.
  std::string kinds;
  std::vector<Array> arrays;
  std::vector<Scalar> numbers;
  nb::list constants;
  std::vector<Array> out;

 private:
  static bool is_array(nb::handle value) {
    if (nb::isinstance<Array>(value) || PyList_Check(value.ptr())) return true;
    if (PyType_Check(value.ptr()) || is_host_number(value) || nb::isinstance<SparseMatrix>(value))
      return false;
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

  /// The positions of the numbers whose values the trace depends on, and so are part of the key.
  nb::handle pinned_;
  expr::PlanKey layouts_;
};

/// Runs the function on stand-ins for its array arguments, and plans its results.
Plan trace(const Signature& signature,
           FunctionRef<nb::object(const std::vector<Traced>&)> function) {
  static std::atomic<u64> traces = 0;
  const std::shared_ptr<u64> tracing(&(current_trace = ++traces), [](u64* trace) { *trace = 0; });
  std::vector<Traced> stand_ins;
  stand_ins.reserve(signature.arrays.size());
  for (const Array& array : signature.arrays) {
    stand_ins.push_back({expr::array_parameter(static_cast<int>(stand_ins.size()), array), true});
  }
  exposed_values = false;
  const nb::object returned = function(stand_ins);
  if (returned.is_none()) fail<TypeError>("a fused function must return its results");
  const bool is_single =
      !nb::isinstance<nb::tuple>(returned) && !nb::isinstance<nb::list>(returned);
  std::vector<Expr> results;
  if (is_single) {
    results.push_back(Calculation()(returned));
  } else {
    for (const nb::handle result : returned) results.push_back(Calculation()(result));
  }
  Plan plan{expr::Schedule(expr::goals_for(results, signature.out)), {}, is_single, exposed_values};
  plan.schedule.for_each_fixed([&](const Array& array) { plan.captured.push_back(array); });
  return plan;
}

/// Makes a plan that serves this call alone, so the function gets its real numbers, not stand-ins.
Plan trace_for_one_call(const Signature& signature, nb::handle function, const nb::tuple& args,
                        const nb::dict& keywords) {
  return trace(signature, [&](const std::vector<Traced>& stand_ins) {
    auto kind = signature.kinds.begin();
    auto stand_in = stand_ins.begin();
    const auto replaced = [&](nb::handle value) {
      return *kind++ == 'a' ? nb::cast(*stand_in++) : nb::borrow(value);
    };
    nb::list positional;
    nb::dict named;
    for (const nb::handle value : args) positional.append(replaced(value));
    for (const auto& [name, value] : keywords) named[name] = replaced(value);
    return function(*positional, **named);
  });
}

Anything run_plan(const Plan& plan, Signature& signature, const Anything& out) {
  for (const Array& array : plan.captured) signature.call.input(array);
  signature.call.run([&] {
    const bool makes_outputs = signature.out.empty();
    if (makes_outputs) signature.out = plan.schedule.make_outputs();
    plan.schedule.run({.arrays = signature.arrays,
                       .numbers = signature.numbers,
                       .out = signature.out,
                       .outputs_are_new = makes_outputs});
  });
  if (!out.is_none()) return out;
  return plan.is_single ? nb::cast(signature.out[0]) : nb::tuple(nb::cast(signature.out));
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
  // An entry is either a cached (plan, checks, derive) tuple, or a count of the calls that are
  // still to be traced one at a time.
  const auto is_count = [&] { return PyLong_Check(entry.ptr()) != 0; };
  if (!entry || (is_count() ? nb::cast<int>(entry) == 0 : !still_hold(entry[1]))) {
    const auto plan = nb::cpp_function([&](nb::handle function) {
      return trace(signature, [&](const auto& stand_ins) { return function(stand_ins); });
    });
    entry = fused.attr("trace")(key, signature.kinds.c_str(), args, keywords, plan);
  }
  if (is_count()) {
    fused.attr(plans)[key] = nb::cast<int>(entry) - 1;
    const Plan plan = trace_for_one_call(signature, fused.attr("function"), args, keywords);
    return run_plan(plan, signature, out);
  }
  if (const nb::object derive = entry[2]; !derive.is_none()) {
    const nb::object derived = derive(args, keywords);
    // The trace has turned out to depend on a number's value. That value is now part of the key, so
    // the look-up starts again.
    if (derived.is_none()) return call_fused(fused, args, keywords, out);
    for (const nb::handle number : derived)
      signature.numbers.push_back(to_scalar("a number", number));
  }
  auto& plan = nb::cast<Plan&>(entry[0]);
  ++plan.calls;
  return run_plan(plan, signature, out);
}

void bind_traced(nb::class_<Traced>& traced) {
  for (const char* name : {"__bool__", "__int__", "__float__", "__complex__", "__index__",
                           "__array__", "item", "numpy", "tolist"}) {
    traced.def(name, [](const Traced& /*self*/, const nb::args& /*args*/,
                        const nb::kwargs& /*keywords*/) {
      fail<TypeError>(
          "a fused function is traced before its arrays have values, so it cannot branch on one, "
          "or pass one to another library; use sennit.where, or do this outside it");
    });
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
  nb::class_<Plan>(module, "_Plan")
      .def_ro("read_values", &Plan::read_values)
      .def_ro("calls", &Plan::calls);
  module.def("_still_hold", still_hold, "checks"_a);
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
