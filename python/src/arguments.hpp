// Converting Python values to Sennit's types. Bindings take any object and convert it themselves,
// so that a wrong one gets a message that names the cause instead of a list of signatures.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "core/fail.hpp"
#include "core/integers.hpp"
#include "sennit/sennit.hpp"

namespace sennit::python {

namespace nb = nanobind;
using namespace nb::literals;

#define SENNIT_PYTHON_TYPE(Class, annotation)                        \
  struct Class : nb::object {                                        \
    static constexpr auto Name = nb::detail::const_name(annotation); \
    using nb::object::object;                                        \
    Class(nb::object value) : nb::object(std::move(value)) {}        \
    static bool check_(nb::handle /*value*/) { return true; }        \
  }

// Each of these types accepts any Python object. The string is the annotation that signatures show.
SENNIT_PYTHON_TYPE(ArrayLike, "sennit._types.ArrayLike");
SENNIT_PYTHON_TYPE(DTypeLike, "sennit._types.DTypeLike");
SENNIT_PYTHON_TYPE(DTypeObject, "sennit._types.DType");
SENNIT_PYTHON_TYPE(DeviceLike, "Device | str");
SENNIT_PYTHON_TYPE(Integer, "int");
SENNIT_PYTHON_TYPE(Ints, "int | collections.abc.Sequence[int]");
SENNIT_PYTHON_TYPE(IntTuple, "tuple[int, ...]");
SENNIT_PYTHON_TYPE(MatrixLike, "SparseMatrix | typing.Any");
SENNIT_PYTHON_TYPE(Number, "complex");
SENNIT_PYTHON_TYPE(Anything, "typing.Any");

/// An attribute of one of the package's Python modules, such as `helper("_foreign", "as_array")`.
nb::object helper(const char* module, const char* name);

std::string class_name(nb::handle value);

/// A class of another package, which is looked for only once the program has imported that package.
class ForeignClass {
 public:
  ForeignClass(const char* module, const char* name)
      : module_(PyUnicode_InternFromString(module)), name_(name) {}

  /// Returns null until the package has been imported.
  PyTypeObject* find();
  bool has_instance(nb::handle value) {
    return find() != nullptr && PyType_IsSubtype(Py_TYPE(value.ptr()), found_) != 0;
  }

 private:
  nb::handle module_;
  const char* name_;
  PyTypeObject* found_ = nullptr;
};

bool is_masked_array(nb::handle value);
bool is_numpy_scalar(nb::handle value);

DType to_dtype(nb::handle value);
DTypeObject to_python(DType type);
Device to_device(nb::handle value);
i64 to_integer(std::string_view name, nb::handle value);
/// Clamps to the range of int64, for an argument such as a diagonal's offset, whose huge values all
/// mean the same.
i64 to_clamped_integer(std::string_view name, nb::handle value);
/// An array without axes counts as a number, not as a sequence.
bool is_sequence(nb::handle value);
/// Reads an integer or a sequence of integers.
Dims to_dims(std::string_view name, nb::handle value);
IntTuple to_python(const Dims& dims);
/// Whether the value is one of Python's own numbers, rather than a NumPy scalar.
bool is_number(nb::handle value);
inline bool is_list(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}
Scalar to_scalar(std::string_view name, nb::handle value);
double to_real(std::string_view name, nb::handle value);

inline std::optional<DType> optional_dtype(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(to_dtype(value));
}

inline std::optional<Device> optional_device(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(to_device(value));
}

/// Whether a value is an integer, and so cannot be an output. Arrays have `__index__` too, but only
/// they have `__len__`.
inline bool is_integer_argument(nb::handle value) {
  return PyIndex_Check(value.ptr()) != 0 && !nb::hasattr(value, "__len__");
}

struct OutAndAxis {
  nb::handle out;
  nb::handle axis;
};

/// NumPy takes `axis` where Sennit takes `out`. An integer or a tuple there is the axis.
OutAndAxis out_and_axis(std::string_view operation, nb::handle positional, nb::handle named_axis);
/// Returns nothing for None.
std::optional<int> optional_axis(nb::handle axis);
/// None means all the axes.
inline Axes to_axes(nb::handle axis) { return axis.is_none() ? Axes() : to_dims("axis", axis); }

/// The position of `value` among `names`.
int to_choice(std::string_view option, std::string_view value,
              std::span<const std::string_view> names);
inline int to_choice(std::string_view option, std::string_view value,
                     std::initializer_list<std::string_view> names) {
  return to_choice(option, value, std::span(names));
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

inline Device device_or_default(nb::handle given) {
  return given.is_none() ? without_gil(default_device) : to_device(given);
}

}  // namespace sennit::python
