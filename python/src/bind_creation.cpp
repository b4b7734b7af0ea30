// New arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace sennit::python {
namespace {

Order to_order(const std::string& order) {
  return static_cast<Order>(to_choice("order", order, {"C", "F"}));
}

Device device_or_default(nb::handle given) {
  return given.is_none() ? without_gil(default_device) : to_device(given);
}

template <Array (*make)(const Dims&, DType, const Device&, Order)>
Array make_array(const Ints& shape, const DTypeLike& dtype, const DeviceLike& given,
                 const std::string& order) {
  const Dims dims = to_dims("shape", shape);
  const DType type = optional_dtype(dtype).value_or(DType::float64);
  const Device device = device_or_default(given);
  return without_gil([&] { return make(dims, type, device, to_order(order)); });
}

Array as_array(const ArrayLike& object, const DTypeLike& dtype, const DeviceLike& given,
               std::optional<bool> copies) {
  const std::optional<DType> wanted = optional_dtype(dtype);
  const bool is_literal =
      is_number(object) || nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  Call call;
  // NumPy refuses a literal that is out of the type's range, where a conversion would wrap it.
  Array src =
      call.input(is_literal && copies != false ? helper("_foreign", "from_literal")(object, dtype)
                                               : nb::object(object),
                 copies == false ? Use::shared_input : Use::input);
  const DType type = wanted.value_or(src.dtype());
  const Device device = optional_device(given).value_or(src.device());
  if (type == src.dtype() && device == src.device() && copies != true) return src;
  if (copies == false) {
    fail("asarray: turning {} on {} into {} on {} needs a copy", to_string(src.dtype()),
         to_string(src.device()), to_string(type), to_string(device));
  }
  return call.run([&] { return copy(src, empty(src.shape(), type, device)); });
}

}  // namespace

void bind_creation(nb::module_& module) {
  module.def("asarray", as_array, "obj"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
             "copy"_a = nb::none(),
             "Any array, buffer, list or number as an Array, sharing its memory where it can.\n\n"
             "copy=True always copies, and copy=False raises ValueError rather than copy.");
  const auto define = [&](const char* name, auto function, const char* doc) {
    module.def(name, function, "shape"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
               "order"_a = "C", doc);
  };
  define("empty", make_array<empty>,
         "An array whose elements are not set; float64 on the default device unless told.");
  define("zeros", make_array<zeros>,
         "An array of zeros; float64 on the default device unless told.");
  define("ones", make_array<ones>, "An array of ones; float64 on the default device unless told.");
  module.def(
      "full",
      [](const Ints& shape, const Number& fill_value, const DTypeLike& dtype,
         const DeviceLike& given, const std::string& order) {
        const Dims dims = to_dims("shape", shape);
        const Scalar value = to_scalar("fill_value", fill_value);
        const std::optional<DType> type = optional_dtype(dtype);
        const Device device = device_or_default(given);
        return without_gil([&] { return full(dims, value, type, device, to_order(order)); });
      },
      "shape"_a, "fill_value"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), "order"_a = "C",
      "An array of one value.");
  module.def(
      "arange",
      [](const Number& start, const Number& stop, const Number& step, const DTypeLike& dtype,
         const DeviceLike& given) {
        const Scalar first = stop.is_none() ? 0 : to_scalar("start", start);
        const Scalar last = to_scalar("stop", stop.is_none() ? start : stop);
        const Scalar stride = to_scalar("step", step);
        const std::optional<DType> type = optional_dtype(dtype);
        const Device device = device_or_default(given);
        return without_gil([&] { return arange(first, last, stride, type, device); });
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, "dtype"_a = nb::none(),
      "device"_a = nb::none(),
      "start, start + step, ... short of stop. With one argument, from 0.");
  module.def(
      "result_type",
      [](const DTypeLike& a, const DTypeLike& b) {
        return to_python(result_type(to_dtype(a), to_dtype(b)));
      },
      "a"_a, "b"_a, "The type that two types promote to.");
}

}  // namespace sennit::python
