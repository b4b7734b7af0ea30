// Functions of types.
#include "bindings.hpp"
#include "core/types.hpp"
#include "expr/graph.hpp"

namespace sennit::python {
namespace {

/// The type that a value names, or that of its elements if it is an array.
DType type_of(nb::handle value) {
  if (nb::isinstance<Traced>(value)) return nb::cast<const Traced&>(value).expr.dtype();
  const bool is_array = !PyType_Check(value.ptr()) && nb::hasattr(value, "dtype");
  return to_dtype(is_array ? value.attr("dtype") : nb::borrow(value));
}

DTypeObject promote_all(const nb::args& given) {
  std::vector<DType> types;
  std::vector<Scalar> numbers;
  for (const nb::handle argument : given) {
    const nb::object each = pinned(argument);
    if (is_number(each)) {
      numbers.push_back(to_scalar("a number", each));
    } else {
      types.push_back(type_of(each));
    }
  }
  // Python's numbers are weakly typed, so they are promoted last. If there are only numbers, the
  // result starts as bool, which promotes to any type.
  DType result = types.empty() && !numbers.empty() ? DType::bool_ : result_type(types);
  for (const Scalar& number : numbers) result = expr::common_type(astype(false, result), number);
  return to_python(result);
}

}  // namespace

void bind_types(nb::module_& module) {
  module.def(
      "result_type",
      [](const DTypeLike& a, const DTypeLike& b) {
        return promote_all(nb::borrow<nb::args>(nb::make_tuple(a, b)));
      },
      "a"_a, "b"_a, "The type that types, arrays and numbers promote to, in any order.");
  module.def("result_type", promote_all, "arrays_and_dtypes"_a);
  module.def(
      "can_cast",
      [](const DTypeLike& from, const DTypeLike& to) {
        return can_cast(type_of(from), to_dtype(to));
      },
      "from_"_a, "to"_a, "Whether a type, or an array's, promotes to another.");
  module.def(
      "_finfo",
      [](const DTypeLike& type) -> Anything {
        const FloatInfo limits = finfo(type_of(type));
        return nb::make_tuple(limits.bits, limits.eps, limits.max, limits.min,
                              limits.smallest_normal, limits.smallest_subnormal,
                              to_python(limits.dtype));
      },
      "type"_a);
  module.def(
      "_iinfo",
      [](const DTypeLike& type) -> Anything {
        const IntegerInfo limits = iinfo(type_of(type));
        return nb::make_tuple(limits.bits, limits.max, limits.min, to_python(limits.dtype));
      },
      "type"_a);
  module.attr("_max_rank") = max_rank;
}

}  // namespace sennit::python
