// take, take_along_axis and put.
#include "array/indexing/checks.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "primitives/scatter.hpp"
#include "sennit/creation.hpp"

namespace sennit {
namespace {

using namespace indexing;
using primitives::Lookup;

void check_indices(std::string_view operation, const Array& x, const Array& indices) {
  if (!is_integer(indices.dtype()) && indices.size() > 0)
    fail<TypeError>("{}: indices must be integers, not {}", operation, to_string(indices.dtype()));
  check_same_device(operation, x, "the indices", indices);
}

int indexed_axis(std::string_view operation, const Array& x, const Array& indices,
                 const SelectOptions& options) {
  if (!options.axis && x.ndim() != 1)
    fail("{}: shape {} is not a vector, so an axis must be given", operation, to_string(x.shape()));
  check_indices(operation, x, indices);
  return checked_axis(operation, options.axis.value_or(0), x.ndim());
}

Array take_into(const Array& x, const Array& indices, const Array* out,
                const SelectOptions& options) {
  if (options.reduce != Reduce::replace) fail("take: only put has a reduction");
  const int axis = indexed_axis("take", x, indices, options);
  const Lookup from = primitives::along_axis(x, indices, axis);
  const Dims& shape = from.start.shape();
  IndexMode mode = options.mode;
  bool in_place = false;
  if (out != nullptr) {
    if (out->shape() != shape) {
      fail("take: the result has shape {}, but the output has {}", to_string(shape),
           to_string(out->shape()));
    }
    check_output("take", *out);
    in_place = out->dtype() == x.dtype() && out->device() == x.device() && !may_overlap(x, *out) &&
               !may_overlap(indices, *out);
  }
  // The caller's output must stay as it was if an index is bad, so the indices are checked first. A
  // new array can simply be thrown away.
  if (in_place && mode == IndexMode::raise) {
    check_inside("take", indices, axis, from.length);
    mode = IndexMode::drop;
  }
  const Array result = in_place ? *out : empty(shape, x.dtype(), x.device());
  if (!gather(from, result, mode)) check_inside("take", indices, axis, from.length);
  return out == nullptr || in_place ? result : copy(result, *out);
}

void check_reduction(const Array& x, DType values, Reduce reduce) {
  if (reduce == Reduce::replace) return;
  if (reduce != Reduce::add && is_complex(x.dtype()))
    fail<TypeError>("put: complex numbers have no order, so they have no min or max");
  if (is_floating(values) && !is_floating(x.dtype())) {
    fail<TypeError>("put: values of {} cannot be combined with an array of {}; convert one first",
                    to_string(values), to_string(x.dtype()));
  }
}

}  // namespace

Array take(const Array& x, const Array& indices, const SelectOptions& options) {
  return take_into(x, indices, nullptr, options);
}

Array take(const Array& x, const Array& indices, const Output& out, const SelectOptions& options) {
  return take_into(x, indices, &out, options);
}

Array take_along_axis(const Array& x, const Array& indices, const TakeAlongOptions& options) {
  constexpr std::string_view name = "take_along_axis";
  check_indices(name, x, indices);
  const int axis = checked_axis(name, options.axis, x.ndim());
  const Dims shape = shape_along_axis(x.shape(), indices.shape(), axis);
  Dims strides = x.strides();
  for (int other = 0; other < x.ndim(); ++other) {
    if (other == axis || x.shape(other) == 1) strides[other] = 0;
  }
  Array out = empty(shape, x.dtype(), x.device());
  const Lookup from{restride(x, x.dtype(), shape, strides), indices, x.shape()[axis],
                    x.strides()[axis]};
  if (out.size() > 0 && !gather(from, out, options.mode))
    check_inside(name, indices, axis, from.length);
  return out;
}

void put(const Output& x, const Array& indices, const Array& values, const SelectOptions& options) {
  check_output("put", x);
  const int axis = indexed_axis("put", x, indices, options);
  check_reduction(x, values.dtype(), options.reduce);
  const Dims shape = primitives::along_axis(x, indices, axis).start.shape();
  const Array ready = ready_to_write("put", x, shape, values);
  if (!primitives::scatter(x, may_overlap(indices, x) ? copy(indices) : indices, ready,
                           {axis, options.reduce, options.mode})) {
    check_inside("put", indices, axis, x.shape()[axis]);
  }
}

void put(const Output& x, const Array& indices, const Expr& values, const SelectOptions& options) {
  if (product(values.shape()) > 0) check_reduction(x, values.dtype(), options.reduce);
  put(x, indices, evaluated_for("put", x, values), options);
}

}  // namespace sennit
