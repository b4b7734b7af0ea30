// Element-wise functions and operators.
#include "bindings.hpp"
#include "core/types.hpp"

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
    NAMED(positive), NAMED(reciprocal), NAMED(round), NAMED(sign), NAMED(signbit), NAMED(sin),
    NAMED(sinh), NAMED(sqrt), NAMED(square), NAMED(tan), NAMED(tanh), NAMED(trunc)};

constexpr std::pair<const char*, Binary> binary_functions[] = {
    NAMED(add), NAMED(atan2), NAMED(bitwise_and), NAMED(bitwise_left_shift), NAMED(bitwise_or),
    NAMED(bitwise_right_shift), NAMED(bitwise_xor), NAMED(copysign), NAMED(divide), NAMED(equal),
    NAMED(floor_divide), NAMED(greater), NAMED(greater_equal), NAMED(hypot), NAMED(less),
    NAMED(less_equal), NAMED(logaddexp), NAMED(logical_and), NAMED(logical_or),
    NAMED(logical_xor), NAMED(maximum), NAMED(minimum), NAMED(multiply), NAMED(nextafter),
    NAMED(not_equal), NAMED(pow), NAMED(remainder), NAMED(subtract)};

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
  Calculation operand;
  return operand.finish(function(operand(x)), out);
}

nb::object calculate(Binary function, nb::handle x1, nb::handle x2, nb::handle out = nb::none()) {
  Calculation operand;
  const Expr first = operand(x1);
  return operand.finish(function(first, operand(x2)), out);
}

Result update(Binary function, nb::handle self, nb::handle other) {
  Calculation operand;
  const Expr before = operand(self);
  const Expr after = detail::updated(before, function(before, operand(other)));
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

}  // namespace

void bind_maths(nb::module_& module, nb::class_<Array>& array, nb::class_<Traced>& traced) {
  constexpr const char* doc = "The element-wise function of this name in the Array API standard.";
  for (const auto& [name, function] : unary_functions) {
    module.def(
        name,
        [f = function](const Operand& x, const ArrayLike& out) -> Anything {
          return calculate(f, x, out);
        },
        "x"_a, "out"_a = nb::none(),
        function == static_cast<Unary>(erf) ? "The error function." : doc);
  }
  for (const auto& [name, function] : binary_functions) {
    module.def(
        name,
        [f = function](const Operand& x1, const Operand& x2, const ArrayLike& out) -> Anything {
          return calculate(f, x1, x2, out);
        },
        "x1"_a, "x2"_a, "out"_a = nb::none(), doc);
  }
  module.def(
      "astype",
      [](const Operand& x, const DTypeLike& type) -> Result {
        Calculation operand;
        return operand.finish(astype(operand(x), to_dtype(type)));
      },
      "x"_a, "dtype"_a, "Converts by copy's rules. It rounds even inside a fused function.");
  module.def(
      "where",
      [](const Operand& condition, const Operand& x1, const Operand& x2,
         const ArrayLike& out) -> Anything {
        Calculation operand;
        const std::array args{operand(condition), operand(x1), operand(x2)};
        return operand.finish(where(args[0], args[1], args[2]), out);
      },
      "condition"_a, "x1"_a, "x2"_a, "out"_a = nb::none(),
      "x1 where the condition holds, and x2 elsewhere.");
  module.def(
      "clip",
      [](const Operand& x, const Operand& min, const Operand& max,
         const ArrayLike& out) -> Anything {
        Calculation operand;
        const Expr values = operand(x);
        const auto bound = [&](nb::handle given) {
          return given.is_none() ? std::nullopt : std::optional(operand(given));
        };
        return operand.finish(clip(values, bound(min), bound(max)), out);
      },
      "x"_a, "min"_a = nb::none(), "max"_a = nb::none(), "out"_a = nb::none(),
      "Limits x to a range, keeping its type.");
  add_operators(array);
  add_operators(traced);
}

}  // namespace sennit::python
