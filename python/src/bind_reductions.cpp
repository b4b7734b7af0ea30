// Reductions.
#include <bit>
#include <unordered_map>

#include "bindings.hpp"
#include "core/types.hpp"
#include "expr/schedule.hpp"
#include "kept_plans.hpp"

namespace sennit::python {
namespace {

/// A reduction's output must have exactly the result's shape. Broadcasting would hide a wrong axis,
/// or `max(a, b)` written for `maximum(a, b)`.
void check_result_shape(std::string_view name, const Expr& result, const Array& out) {
  if (out.shape() == result.shape()) return;
  fail("{}: the result has shape {}, but the output has {}", name, to_string(result.shape()),
       to_string(out.shape()));
}

nb::object finish_exactly(std::string_view name, Calculation& calculation, const Expr& result,
                          nb::handle out) {
  if (!out.is_none() && !is_tracing()) check_result_shape(name, result, to_array(out, Use::output));
  return calculation.finish(result, out);
}

i64 key_word(double option) { return std::bit_cast<i64>(option); }
i64 key_word(const DTypeLike& option) {
  const std::optional<DType> type = optional_dtype(option);
  return type ? static_cast<i64>(*type) : -1;
}

/// Defines `name(x, out, *, axis, keepdims, ...)`. `More` are the types of any further keywords.
template <class... More, class Reduce, class... Extra>
void define(nb::module_& module, const char* name, Reduce reduce, const Extra&... extra) {
  module.def(
      name,
      [name, reduce](const Operand& x, const ArrayLike& out_or_axis, const Ints& named_axis,
                     bool keepdims, const More&... more) -> Anything {
        const auto [out, axis] = out_and_axis(name, out_or_axis, named_axis);
        const Axes axes = to_axes(axis);
        const auto result_for = [&](const Expr& of) { return reduce(of, axes, keepdims, more...); };
        PlannedCall call;
        for (const i64 word : {reinterpret_cast<i64>(name), i64{keepdims}, key_word(more)...})
          call.add_to_key(word);
        call.add_to_key(axes.chosen ? axes.chosen->size() : -1);
        for (const i64 each : axes.chosen.value_or(Dims())) call.add_to_key(each);
        if (!call.add_operands({x}, false)) {
          Calculation operand;
          return finish_exactly(name, operand, result_for(operand(x)), out);
        }
        return call.run(out, [&](std::span<const Expr> operands, std::span<const Array> given) {
          Expr result = result_for(operands[0]);
          for (const Array& array : given) check_result_shape(name, result, array);
          return result;
        });
      },
      "x"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false,
      extra...);
}

template <class Options>
auto with_options(Expr (*function)(const Expr&, const Options&)) {
  return [function](const Expr& x, const auto&... options) { return function(x, {options...}); };
}

auto with_dtype(Expr (*function)(const Expr&, const SumOptions&)) {
  return [function](const Expr& x, const Axes& axis, bool keepdims, const DTypeLike& type) {
    return function(x, {axis, keepdims, optional_dtype(type)});
  };
}

Expr converted_to(const Expr& x, const DTypeLike& given) {
  const std::optional<DType> type = optional_dtype(given);
  if (type && !is_floating(*type))
    fail<TypeError>("a mean or a variance needs a floating-point type, not {}", to_string(*type));
  return type ? astype(x, *type) : x;
}

/// NumPy's name for `correction` is `ddof`.
auto with_correction(Expr (*function)(const Expr&, const VarianceOptions&)) {
  return [function](const Expr& x, const Axes& axis, bool keepdims, double correction, double ddof,
                    const DTypeLike& type) {
    if (correction != 0 && ddof != 0) fail("ddof is another name for correction; give one of them");
    return function(converted_to(x, type), {axis, keepdims, correction + ddof});
  };
}

Expr mean_as(const Expr& x, const Axes& axis, bool keepdims, const DTypeLike& type) {
  return mean(converted_to(x, type), {axis, keepdims});
}

}  // namespace

void bind_reductions(nb::module_& module) {
  define<DTypeLike>(module, "sum", with_dtype(sum), "dtype"_a = nb::none(),
                    "The sum. Integers widen to 64 bits.");
  define<DTypeLike>(module, "prod", with_dtype(prod), "dtype"_a = nb::none(),
                    "The product. Integers widen to 64 bits.");
  define(module, "min", with_options(min), "The least element; NaN if there is one.");
  define(module, "max", with_options(max), "The greatest element; NaN if there is one.");
  define<DTypeLike>(module, "mean", mean_as, "dtype"_a = nb::none(), "The arithmetic mean.");
  define(module, "any", with_options(any), "Whether any element is not zero.");
  define(module, "all", with_options(all), "Whether no element is zero.");
  define(module, "argmin", with_options(argmin),
         "The first position of the least element, or of a NaN.");
  define(module, "argmax", with_options(argmax),
         "The first position of the greatest element, or of a NaN.");
  define<double, double, DTypeLike>(
      module, "var", with_correction(var), "correction"_a = 0, "ddof"_a = 0, "dtype"_a = nb::none(),
      "The variance, over the count less `correction`, which NumPy calls `ddof`.");
  define<double, double, DTypeLike>(module, "std", with_correction(stddev), "correction"_a = 0,
                                    "ddof"_a = 0, "dtype"_a = nb::none(),
                                    "The square root of var.");
  define<double>(module, "vector_norm", with_options(vector_norm), "ord"_a = 2,
                 "The norm of any order, infinities included.");
  module.def(
      "vecdot",
      [](const Operand& x1, const Operand& x2, const ArrayLike& out, int axis) -> Anything {
        Calculation operand;
        const auto [a, b] = operand.together(x1, x2);
        return finish_exactly("vecdot", operand, vecdot(a, b, {axis}), out);
      },
      "x1"_a, "x2"_a, "out"_a = nb::none(), nb::kw_only(), "axis"_a = -1,
      "The sum of conj(x1) * x2 along an axis.");
}

}  // namespace sennit::python
