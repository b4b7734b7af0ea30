// New arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "core/types.hpp"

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
  const bool is_literal = is_number(object) || is_list(object);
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

[[noreturn]] void refuse_random_call() {
  fail<TypeError>(
      "random.uniform and random.normal take (shape, seed, dtype, device), as in normal((3,), "
      "seed=0); for NumPy's arguments, call them on random.default_rng(seed)");
}

template <Array (*make)(const Dims&, u64, DType, const Device&)>
Array random_array(const Ints& shape, const Anything& seed, const DTypeLike& dtype,
                   const DeviceLike& given) {
  if (is_list(dtype) || is_number(dtype) || PyFloat_Check(shape.ptr())) refuse_random_call();
  const Dims dims = to_dims("shape", shape);
  const Scalar number = to_scalar("seed", seed);
  if (!is_integer(dtype_of(number)))
    fail<TypeError>("the seed must be an integer of at most 64 bits, not {}", to_string(number));
  const auto* large = std::get_if<u64>(&number.value());
  const u64 key = large != nullptr ? *large : static_cast<u64>(std::get<i64>(number.value()));
  const DType type = optional_dtype(dtype).value_or(DType::float64);
  const Device device = device_or_default(given);
  return without_gil([&] { return make(dims, key, type, device); });
}

Array spaced(const Number& start, const Number& stop, i64 num, const DTypeLike& dtype,
             const DeviceLike& given, bool endpoint) {
  const std::array ends{to_scalar("start", start), to_scalar("stop", stop)};
  const std::optional<DType> type = optional_dtype(dtype);
  const Device device = device_or_default(given);
  return without_gil([&] { return linspace(ends[0], ends[1], num, type, device, endpoint); });
}

void bind_generators(nb::module_& module) {
  module.def("linspace", spaced, "start"_a, "stop"_a, "num"_a, "dtype"_a = nb::none(),
             "device"_a = nb::none(), "endpoint"_a = true,
             "num evenly spaced values from start, up to stop or, without endpoint, short of it.");
  const auto define = [&](const char* name, auto function, const char* doc) {
    module.def(name, function, "shape"_a, "seed"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
               doc);
    module.def(name, [](const nb::args& /*args*/, const nb::kwargs& /*keywords*/) -> Array {
      refuse_random_call();
    });
  };
  define("_uniform", random_array<random::uniform>,
         "Random values in [0, 1), the same bits on every device.");
  define("_normal", random_array<random::normal>, "Random values with mean 0 and variance 1.");
}

}  // namespace

void bind_creation(nb::module_& module) {
  bind_generators(module);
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
