#include "arguments.hpp"

#include "core/types.hpp"

namespace sennit::python {
namespace {

std::string_view text_of(nb::handle value) { return nb::borrow<nb::str>(value).c_str(); }

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Scalar integer_scalar(std::string_view name, nb::handle value) {
  int overflow = 0;
  const i64 small = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return small;
  const u64 large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double real = PyLong_AsDouble(value.ptr());
  if (PyErr_Occurred() == nullptr) return real;
  PyErr_Clear();
  fail("{} is too large for any type", name);
}

/// Whether the value is a masked array, a date or a duration. Its `item()` may be a number, but one
/// that has lost the mask or the unit.
bool is_masked_or_time(nb::handle value) {
  if (is_masked_array(value)) return true;
  const nb::object kind = nb::getattr(nb::getattr(value, "dtype", nb::none()), "kind", nb::none());
  return nb::isinstance<nb::str>(kind) && (text_of(kind) == "M" || text_of(kind) == "m");
}

}  // namespace

nb::object helper(const char* module, const char* name) {
  return nb::module_::import_((std::string("sennit.") + module).c_str()).attr(name);
}

std::string class_name(nb::handle value) { return nb::inst_name(value).c_str(); }

PyTypeObject* ForeignClass::find() {
  if (found_ != nullptr) return found_;
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), module_.ptr());
  if (!module) return nullptr;
  nb::object found = nb::getattr(module, name_, nb::none());
  return found.is_type() ? found_ = reinterpret_cast<PyTypeObject*>(found.release().ptr())
                         : nullptr;
}

bool is_masked_array(nb::handle value) {
  static ForeignClass masked("numpy.ma", "MaskedArray");
  return masked.has_instance(value);
}

bool is_numpy_scalar(nb::handle value) {
  static ForeignClass generic("numpy", "generic");
  return generic.has_instance(value);
}

DType to_dtype(nb::handle value) {
  if (!nb::isinstance<nb::str>(value)) return dtype(text_of(helper("_types", "dtype_name")(value)));
  if (std::ranges::count(type_table, text_of(value), &TypeInfo::name) > 0)
    return dtype(text_of(value));
  return dtype(text_of(helper("_types", "spelled_out")(value)));
}

DTypeObject to_python(DType type) {
  static const nb::handle members = nb::list(helper("_types", "DType")).release();
  return nb::object(members[static_cast<int>(type)]);
}

Device to_device(nb::handle value) {
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  if (!nb::isinstance<nb::str>(value) && class_name(value) != "torch.device") {
    fail<TypeError>("a device is a name such as 'cuda:0' or a sennit.Device, not {}",
                    class_name(value));
  }
  const std::string name = nb::str(value).c_str();
  return without_gil([&] { return device(name); });
}

i64 to_integer(std::string_view name, nb::handle value) {
  if (PyIndex_Check(value.ptr()) == 0)
    fail<TypeError>("{} takes integers, not {}", name, class_name(value));
  int overflow = 0;
  const i64 result =
      PyLong_AsLongLongAndOverflow(checked(PyNumber_Index(value.ptr())).ptr(), &overflow);
  if (overflow != 0) fail("{} is past the limit of 2^63", name);
  return result;
}

i64 to_clamped_integer(std::string_view name, nb::handle value) {
  if (PyIndex_Check(value.ptr()) == 0)
    fail<TypeError>("{} takes integers, not {}", name, class_name(value));
  const i64 result = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return result;
}

bool is_sequence(nb::handle value) {
  return is_list(value) || (PySequence_Check(value.ptr()) != 0 &&
                            nb::getattr(value, "ndim", nb::none()).not_equal(nb::int_(0)));
}

Dims to_dims(std::string_view name, nb::handle value) {
  if (!is_sequence(value)) return {to_integer(name, value)};
  Dims dims;
  for (const nb::handle item : value) dims.push_back(to_integer(name, item));
  return dims;
}

IntTuple to_python(const Dims& dims) {
  nb::object tuple = checked(PyTuple_New(dims.size()));
  for (int i = 0; i < dims.size(); ++i)
    PyTuple_SetItem(tuple.ptr(), i, PyLong_FromLongLong(dims[i]));
  return tuple;
}

bool is_number(nb::handle value) {
  return PyLong_Check(value.ptr()) || PyFloat_CheckExact(value.ptr()) ||
         PyComplex_CheckExact(value.ptr());
}

Scalar to_scalar(std::string_view name, nb::handle value) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyLong_Check(object)) return integer_scalar(name, value);
  if (PyComplex_Check(object))
    return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  if (nb::hasattr(value, "item") && !is_masked_or_time(value)) {
    if (const nb::object item = value.attr("item")(); is_number(item)) return to_scalar(name, item);
  }
  fail<TypeError>("{} must be a number, not {}", name, class_name(value));
}

double to_real(std::string_view name, nb::handle value) {
  const Scalar scalar = to_scalar(name, value);
  if (is_complex(dtype_of(scalar)))
    fail<TypeError>("{} must be real, not {}", name, to_string(scalar));
  return to_complex(scalar).real();
}

OutAndAxis out_and_axis(std::string_view operation, nb::handle positional, nb::handle named_axis) {
  const bool is_axis = PyTuple_Check(positional.ptr()) || is_integer_argument(positional);
  if (!is_axis) return {positional, named_axis};
  if (!named_axis.is_none()) fail<TypeError>("{}: the axis is given twice", operation);
  return {Py_None, positional};
}

std::optional<int> optional_axis(nb::handle axis) {
  if (axis.is_none()) return std::nullopt;
  const i64 value = to_integer("axis", axis);
  if (value < -max_rank || value > max_rank) fail("axis {} is outside any array's axes", value);
  return static_cast<int>(value);
}

int to_choice(std::string_view option, std::string_view value,
              std::span<const std::string_view> names) {
  std::string known;
  for (const std::string_view& name : names) {
    if (name == value) return static_cast<int>(&name - names.data());
    known += fmt::format("{}'{}'", known.empty() ? "" : ", ", name);
  }
  fail("{} must be one of {}, not '{}'", option, known, value);
}

}  // namespace sennit::python
