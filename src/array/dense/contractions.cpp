// tensordot, dot and outer, on matmul and multiply.
#include <algorithm>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "sennit/maths.hpp"
#include "sennit/products.hpp"

namespace sennit {
namespace {

/// An array's axes, split into those that are summed over and the others.
struct SplitAxes {
  SplitAxes(std::string_view operation, const Array& x, const Dims& chosen) {
    for (const i64 given : chosen) {
      const int axis = checked_axis(operation, given, x.ndim());
      if (std::ranges::count(summed, axis) > 0) fail("{}: axis {} is repeated", operation, axis);
      summed.push_back(axis);
    }
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (std::ranges::count(summed, axis) == 0) kept.push_back(axis);
    }
  }

  Dims summed;
  Dims kept;
};

Dims joined(Dims first, const Dims& second) {
  for (const i64 value : second) first.push_back(value);
  return first;
}

Array as_matrix_of(const Array& x, const Dims& row_axes, const Dims& column_axes) {
  return x.permute(joined(row_axes, column_axes))
      .reshape({product(permuted(x.shape(), row_axes)), product(permuted(x.shape(), column_axes))});
}

Array contract(std::string_view operation, const Array& x1, const Array& x2,
               const ContractedAxes& axes) {
  const SplitAxes first(operation, x1, axes.first);
  const SplitAxes second(operation, x2, axes.second);
  if (permuted(x1.shape(), first.summed) != permuted(x2.shape(), second.summed)) {
    fail("{}: axes {} of shape {} do not match axes {} of shape {}", operation,
         to_string(first.summed), to_string(x1.shape()), to_string(second.summed),
         to_string(x2.shape()));
  }
  const Dims shape = joined(permuted(x1.shape(), first.kept), permuted(x2.shape(), second.kept));
  return matmul(as_matrix_of(x1, first.kept, first.summed),
                as_matrix_of(x2, second.summed, second.kept))
      .reshape(shape);
}

}  // namespace

ContractedAxes::ContractedAxes(int count) {
  if (count < 0) fail("tensordot: the number of axes cannot be negative, as {} is", count);
  for (int i = 0; i < count; ++i) {
    first.push_back(i - count);
    second.push_back(i);
  }
}

Array tensordot(const Array& x1, const Array& x2, const TensordotOptions& options) {
  return contract("tensordot", x1, x2, options.axes);
}

Array dot(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  return contract("dot", a, b, {Dims{-1}, Dims{b.ndim() == 1 ? 0 : -2}});
}

Array outer(const Array& a, const Array& b) {
  return a.reshape({a.size(), 1}) * b.reshape({1, b.size()});
}

}  // namespace sennit
