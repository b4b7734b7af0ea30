// New arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "expr/graph.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

Order to_order(const std::string& order) {
  return static_cast<Order>(to_choice("order", order, {"C", "F"}));
}

template <Array (*make)(const Dims&, DType, const Device&, Order)>
Array make_array(const Ints& shape, const DTypeLike& dtype, const DeviceLike& given,
                 const std::string& order) {
  const Dims dims = to_dims("shape", shape);
  const DType type = optional_dtype(dtype).value_or(DType::float64);
  const Device device = device_or_default(given);
  return without_gil([&] { return make(dims, type, device, to_order(order)); });
}

/// `asarray` inside a fused function, of a traced value or of an array that needs a copy.
Result traced_as_array(nb::handle object, std::optional<DType> wanted, std::optional<Device> device,
                       std::optional<bool> copies) {
  const Expr x = Calculation()(object);
  if (device && *device != x.value().device.value_or(*device))
    refuse_tracing("asarray", "it would move an array to another device");
  const DType type = wanted.value_or(x.dtype());
  if (type == x.dtype() && copies != true) return nb::borrow(object);
  if (copies == false)
    fail("asarray: turning {} into {} needs a copy", to_string(x.dtype()), to_string(type));
  return nb::cast(Traced{astype(x, type)});
}

Result as_array(const ArrayLike& source, const DTypeLike& dtype, const DeviceLike& given,
                std::optional<bool> copies) {
  const std::optional<DType> wanted = optional_dtype(dtype);
  if (is_tracing() && nb::isinstance<Traced>(source))
    return traced_as_array(source, wanted, optional_device(given), copies);
  const nb::object object = pinned(source);
  const bool is_literal = is_number(object) || is_list(object);
  Call call;
  // NumPy refuses a literal that is out of the type's range, where a conversion would wrap it.
  Array src = call.input(is_literal && copies != false
                             ? helper("_foreign", "from_literal")(
                                   object, wanted ? nb::object(to_python(*wanted)) : nb::none())
                             : object,
                         copies == false ? Use::shared_input : Use::input);
  // A NumPy scalar cannot be written, but as in NumPy an array that is made from one can.
  if (src.read_only() && is_host_number(object) && copies != false) src = copy(src);
  const DType type = wanted.value_or(src.dtype());
  const Device device = optional_device(given).value_or(src.device());
  if (type == src.dtype() && device == src.device() && copies != true) return nb::cast(src);
  if (copies == false) {
    fail("asarray: turning {} on {} into {} on {} needs a copy", to_string(src.dtype()),
         to_string(src.device()), to_string(type), to_string(device));
  }
  const auto convert = [&] { return copy(src, empty(src.shape(), type, device)); };
  if (!is_tracing()) return nb::cast(call.run(convert));
  // A trace may keep a converted literal, but an array can change before the next call.
  if (is_literal || is_host_number(object)) return nb::cast(without_gil(convert));
  return traced_as_array(object, wanted, device, copies);
}

Array spaced(const Number& start, const Number& stop, i64 num, const DTypeLike& dtype,
             const DeviceLike& given, bool endpoint) {
  const std::array ends{to_scalar("start", start), to_scalar("stop", stop)};
  const std::optional<DType> type = optional_dtype(dtype);
  const Device device = device_or_default(given);
  return without_gil([&] { return linspace(ends[0], ends[1], num, type, device, endpoint); });
}

/// Makes the result of `empty_like` or one of its kin. Without a value, the elements are not set.
/// Inside a fused function the result is a constant, and takes no memory.
Result array_like(nb::handle x, const std::optional<Scalar>& value, const DTypeLike& dtype,
                  const DeviceLike& given) {
  const Expr model = Calculation()(x);
  const DType type = optional_dtype(dtype).value_or(model.dtype());
  const Device device = optional_device(given).value_or(model.value().device.value_or(Device()));
  if (is_tracing()) {
    expr::Value constant = expr::spread(astype(value.value_or(0), type), model.shape()).value();
    constant.device = device;
    return nb::cast(Traced{expr::make(std::move(constant))});
  }
  return nb::cast(without_gil([&] {
    return value ? full(model.shape(), *value, type, device) : empty(model.shape(), type, device);
  }));
}

void bind_like_functions(nb::module_& module) {
  constexpr const char* doc = "Row-major, with the shape of x, and by default its type and device.";
  const auto define = [&](const char* name, const std::optional<Scalar>& value) {
    module.def(
        name,
        [value](const ArrayLike& x, const DTypeLike& dtype, const DeviceLike& device) {
          return array_like(x, value, dtype, device);
        },
        "x"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
  };
  define("empty_like", std::nullopt);
  define("zeros_like", 0);
  define("ones_like", 1);
  module.def(
      "full_like",
      [](const ArrayLike& x, const Number& fill_value, const DTypeLike& dtype,
         const DeviceLike& device) {
        return array_like(x, to_scalar("fill_value", fill_value), dtype, device);
      },
      "x"_a, "fill_value"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

}  // namespace

void bind_creation(nb::module_& module) {
  module.def("linspace", spaced, "start"_a, "stop"_a, "num"_a = 50, "dtype"_a = nb::none(),
             "device"_a = nb::none(), "endpoint"_a = true,
             "num evenly spaced values from start, up to stop or, without endpoint, short of it.");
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
      "eye",
      [](i64 n_rows, std::optional<i64> n_cols, const Integer& diagonal, const DTypeLike& dtype,
         const DeviceLike& given) {
        const DType type = optional_dtype(dtype).value_or(DType::float64);
        const Device device = device_or_default(given);
        const i64 k = to_clamped_integer("k", diagonal);
        return without_gil([&] { return eye(n_rows, n_cols, k, type, device); });
      },
      "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0, "dtype"_a = nb::none(),
      "device"_a = nb::none(), "Ones on the k-th diagonal, and zeros elsewhere.");
  bind_like_functions(module);
}

}  // namespace sennit::python
