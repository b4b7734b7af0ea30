// Element-wise functions and operators.
#include <nanobind/stl/optional.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "expr/graph.hpp"
#include "kept_plans.hpp"

namespace sennit::python {
namespace {

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);

#define NAMED(name) \
  { #name, name }

// clang-format off
constexpr std::pair<const char*, Unary> unary_functions[] = {
    NAMED(abs), NAMED(acos), NAMED(acosh), NAMED(asin), NAMED(asinh), NAMED(atan), NAMED(atanh),
    NAMED(bitwise_invert), NAMED(ceil), NAMED(conj), NAMED(cos), NAMED(cosh), NAMED(erf),
    NAMED(exp), NAMED(expm1), NAMED(floor), NAMED(isfinite), NAMED(isinf), NAMED(isnan),
    NAMED(log), NAMED(log10), NAMED(log1p), NAMED(log2), NAMED(logical_not), NAMED(negative),
    NAMED(positive), NAMED(reciprocal), NAMED(sign), NAMED(signbit), NAMED(sin),
    NAMED(sinh), NAMED(sqrt), NAMED(square), NAMED(tan), NAMED(tanh), NAMED(trunc)};

constexpr std::pair<const char*, Binary> binary_functions[] = {
    NAMED(add), NAMED(atan2), NAMED(bitwise_and), NAMED(bitwise_left_shift), NAMED(bitwise_or),
    NAMED(bitwise_right_shift), NAMED(bitwise_xor), NAMED(copysign), NAMED(divide), NAMED(equal),
    NAMED(floor_divide), NAMED(greater), NAMED(greater_equal), NAMED(hypot), NAMED(less),
    NAMED(less_equal), NAMED(logaddexp), NAMED(logical_and), NAMED(logical_or),
    NAMED(logical_xor), NAMED(maximum), NAMED(minimum), NAMED(multiply), NAMED(nextafter),
    NAMED(not_equal), NAMED(pow), NAMED(remainder), NAMED(subtract)};

constexpr std::pair<const char*, Unary> numpy_unary_functions[] = {
    NAMED(angle), NAMED(deg2rad), NAMED(exp2), NAMED(rad2deg),
    {"absolute", abs}, {"arccos", acos}, {"arccosh", acosh}, {"arcsin", asin}, {"arcsinh", asinh},
    {"arctan", atan}, {"arctanh", atanh}, {"bitwise_not", bitwise_invert}, {"conjugate", conj},
    {"degrees", rad2deg}, {"invert", bitwise_invert}, {"radians", deg2rad}};

constexpr std::pair<const char*, Binary> numpy_binary_functions[] = {
    NAMED(fmax), NAMED(fmin), NAMED(fmod),
    {"arctan2", atan2}, {"left_shift", bitwise_left_shift}, {"mod", remainder}, {"power", pow},
    {"right_shift", bitwise_right_shift}, {"true_divide", divide}};

constexpr std::pair<const char*, Binary> arithmetic[] = {
    {"add", add}, {"sub", subtract}, {"mul", multiply}, {"truediv", divide},
    {"floordiv", floor_divide}, {"mod", remainder}, {"pow", pow}, {"and", bitwise_and},
    {"or", bitwise_or}, {"xor", bitwise_xor}, {"lshift", bitwise_left_shift},
    {"rshift", bitwise_right_shift}};

constexpr std::pair<const char*, Binary> comparisons[] = {
    {"__eq__", equal}, {"__ne__", not_equal}, {"__lt__", less}, {"__le__", less_equal},
    {"__gt__", greater}, {"__ge__", greater_equal}};

constexpr std::pair<const char*, Unary> signs[] = {
    {"__neg__", negative}, {"__pos__", positive}, {"__abs__", abs}, {"__invert__", bitwise_invert}};
// clang-format on

nb::object calculate(Unary function, nb::handle x, nb::handle out = nb::none()) {
  PlannedCall call;
  call.add_to_key(reinterpret_cast<i64>(function));
  if (call.add_operands({x}, false))
    return call.run(out, [&](auto operands, auto /*out*/) { return function(operands[0]); });
  Calculation operand;
  return operand.finish(function(operand(x)), out);
}

/// Adds a binary function and its operands to a planned call, and returns whether a cached schedule
/// can run it. `pow` takes no numbers as parameters, since its formula depends on the exponent.
bool plan(PlannedCall& call, Binary function, nb::handle x1, nb::handle x2) {
  call.add_to_key(reinterpret_cast<i64>(function));
  return call.add_operands({x1, x2}, function != Binary(pow));
}

nb::object calculate(Binary function, nb::handle x1, nb::handle x2, nb::handle out = nb::none()) {
  if (PlannedCall call; plan(call, function, x1, x2))
    return call.run(
        out, [&](auto operands, auto /*out*/) { return function(operands[0], operands[1]); });
  Calculation operand;
  const auto [a, b] = operand.together(x1, x2);
  return operand.finish(function(a, b), out);
}

Anything choose(const Operand& condition, const Operand& x1, const Operand& x2,
                const ArrayLike& out) {
  PlannedCall call;
  call.add_to_key(reinterpret_cast<i64>(choose));
  if (call.add_operands({condition, x1, x2}, true))
    return call.run(out, [](auto operands, auto /*out*/) {
      return where(operands[0], operands[1], operands[2]);
    });
  Calculation operand;
  const auto [test, a, b] = operand.together(condition, x1, x2);
  return operand.finish(where(test, a, b), out);
}

Result update(Binary function, nb::handle self, nb::handle other) {
  PlannedCall call;
  call.add_to_key(reinterpret_cast<i64>(update));
  if (plan(call, function, self, other)) {
    return call.run(self, [&](auto operands, auto /*out*/) {
      return detail::updated(operands[0], function(operands[0], operands[1]));
    });
  }
  Calculation operand;
  const auto [before, change] = operand.together(self, other);
  const Expr after = detail::updated(before, function(before, change));
  if (!nb::isinstance<Traced>(self)) return operand.finish(after, self);
  auto& traced = nb::cast<Traced&>(self);
  if (traced.is_argument) {
    fail<TypeError>(
        "a fused function cannot change its argument; return the new value, and pass the argument "
        "as out");
  }
  if (traced.family.use_count() > 1) {
    fail<TypeError>(
        "a fused function cannot change a view, or a value that has one, in place; write x = x + "
        "y");
  }
  traced.expr = after;
  return nb::borrow(self);
}

template <class Class>
void add_operators(nb::class_<Class>& type) {
  for (const auto& [stem, function] : arithmetic) {
    const auto name = [stem = stem](const char* prefix) {
      return fmt::format("__{}{}__", prefix, stem);
    };
    type.def(name("").c_str(), [f = function](nb::handle self, const Operand& other) -> Result {
      if (nb::isinstance<SparseMatrix>(other)) return nb::object(nb::not_implemented());
      return calculate(f, self, other);
    });
    type.def(name("r").c_str(), [f = function](nb::handle self, const Operand& other) -> Result {
      return calculate(f, other, self);
    });
    type.def(name("i").c_str(), [f = function](nb::handle self, const Operand& other) {
      return update(f, self, other);
    });
  }
  for (const auto& [name, function] : comparisons) {
    type.def(
        name,
        [f = function](nb::handle self, const Anything& other) -> Anything {
          return nb::isinstance<nb::str>(other) ? nb::not_implemented() : calculate(f, self, other);
        },
        nb::is_operator());
  }
  for (const auto& [name, function] : signs) {
    type.def(name, [f = function](nb::handle self) -> Result { return calculate(f, self); });
  }
  type.attr("__hash__") = nb::none();
}

void define_function(nb::module_& module, const char* name, Unary function, const char* doc) {
  module.def(
      name,
      [function](const Operand& x, const ArrayLike& out) -> Anything {
        return calculate(function, x, out);
      },
      "x"_a, "out"_a = nb::none(),
      function == static_cast<Unary>(erf) ? "The error function." : doc);
}

void define_function(nb::module_& module, const char* name, Binary function, const char* doc) {
  module.def(
      name,
      [function](const Operand& x1, const Operand& x2, const ArrayLike& out) -> Anything {
        return calculate(function, x1, x2, out);
      },
      "x1"_a, "x2"_a, "out"_a = nb::none(), doc);
}

Result convert(const Operand& x, const DTypeLike& dtype, bool copies, const DeviceLike& given) {
  Calculation operand;
  const Expr values = operand(x);
  const DType type = to_dtype(dtype);
  const std::optional<Device> device = optional_device(given);
  if (device && *device != values.value().device.value_or(Device())) {
    const Array out = operand.call.run([&] { return empty(values.shape(), type, *device); });
    return operand.finish(astype(values, type), nb::cast(out));
  }
  if (copies || type != values.dtype()) return operand.finish(astype(values, type));
  return nb::isinstance<Traced>(x) || nb::isinstance<Array>(x) ? nb::object(x)
                                                               : nb::cast(to_array(x));
}

Anything round_to(const Operand& x, const ArrayLike& out_or_decimals, int named_decimals) {
  // NumPy takes `decimals` where Sennit takes `out`.
  const bool is_decimals = is_integer_argument(out_or_decimals);
  if (is_decimals && named_decimals != 0) fail<TypeError>("round: decimals is given twice");
  constexpr i64 past_any_digit = 1000;
  const i64 decimals = is_decimals ? to_integer("decimals", out_or_decimals) : named_decimals;
  Calculation operand;
  return operand.finish(round(operand(x), std::clamp(decimals, -past_any_digit, past_any_digit)),
                        is_decimals ? nb::none() : nb::handle(out_or_decimals));
}

Anything clip_to(const Operand& x, const Operand& min, const Operand& max, const ArrayLike& out) {
  Calculation operand;
  const auto [values, low, high] =
      operand.together(x, min.is_none() ? x : min, max.is_none() ? x : max);
  return operand.finish(clip(values, min.is_none() ? std::nullopt : std::optional(low),
                             max.is_none() ? std::nullopt : std::optional(high)),
                        out);
}

Result compare_closely(const Operand& a, const Operand& b, double rtol, double atol,
                       bool equal_nan) {
  Calculation operand;
  const auto [value, reference] = operand.together(a, b);
  return operand.finish(isclose(value, reference, {rtol, atol, equal_nan}));
}

bool are_all_close(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  Calculation operand;
  const std::array pair = operand.together(a, b);
  return operand.call.run([&] { return allclose(pair[0], pair[1], {rtol, atol, equal_nan}); });
}

void bind_approximations(nb::module_& module) {
  module.def("round", round_to, "x"_a, "out"_a = nb::none(), nb::kw_only(), "decimals"_a = 0,
             "The element-wise function of this name in the Array API standard.\n\n"
             "As in NumPy, round(x, 2) keeps two decimal places.");
  const auto define = [&](const char* name, auto function, const char* doc) {
    module.def(name, function, "a"_a, "b"_a, "rtol"_a = CloseOptions().rtol,
               "atol"_a = CloseOptions().atol, "equal_nan"_a = false, doc);
  };
  define("isclose", compare_closely,
         "Whether abs(a - b) <= atol + rtol * abs(b). An infinity is close only to itself.");
  define("allclose", are_all_close, "Whether isclose holds everywhere. It waits for a GPU.");
  module.def(
      "nan_to_num",
      [](const Operand& x, double nan, std::optional<double> posinf,
         std::optional<double> neginf) -> Result {
        Calculation operand;
        return operand.finish(nan_to_num(operand(x), {nan, posinf, neginf}));
      },
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none(),
      "Replaces NaNs and infinities, the latter by default with the type's extremes.");
}

}  // namespace

void bind_maths(nb::module_& module, nb::class_<Array>& array, nb::class_<Traced>& traced) {
  const auto define_all = [&](const auto& functions, const char* doc) {
    for (const auto& [name, function] : functions) define_function(module, name, function, doc);
  };
  constexpr const char* standard =
      "The element-wise function of this name in the Array API standard.";
  constexpr const char* numpy = "The element-wise function of this name in NumPy.";
  define_all(unary_functions, standard);
  define_all(binary_functions, standard);
  define_all(numpy_unary_functions, numpy);
  define_all(numpy_binary_functions, numpy);
  bind_approximations(module);
  module.def("astype", convert, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true,
             "device"_a = nb::none(),
             "Converts by copy's rules. It rounds even inside a fused function.\n\n"
             "With copy=False, an array that needs no change is returned as it is.");
  module.def(
      "where", choose, "condition"_a, "x1"_a, "x2"_a, "out"_a = nb::none(),
      "x1 where the condition holds, and x2 elsewhere. Given only the condition, its nonzero.");
  module.def(
      "where",
      [](const ArrayLike& condition) -> Anything {
        return nb::module_::import_("sennit").attr("nonzero")(condition);
      },
      "condition"_a);
  module.def("_clip", clip_to, "x"_a, "min"_a.none(), "max"_a.none(), "out"_a.none());
  add_operators(array);
  add_operators(traced);
}

}  // namespace sennit::python
