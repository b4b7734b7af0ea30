#include "array/indexing/checks.hpp"

#include "copy/execute.hpp"
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "expr/graph.hpp"
#include "primitives/gather.hpp"
#include "sennit/creation.hpp"
#include "sennit/reductions.hpp"
#include "sennit/views.hpp"

namespace sennit::indexing {
namespace {

void check_device(std::string_view operation, const Array& x, std::string_view name,
                  const Device& device) {
  if (device != x.device()) {
    fail("{}: the array is on {}, but {} are on {}", operation, to_string(x.device()), name,
         to_string(device));
  }
}

}  // namespace

void check_same_device(std::string_view operation, const Array& x, std::string_view name,
                       const Array& operand) {
  check_device(operation, x, name, operand.device());
}

void check_inside(std::string_view operation, const Array& indices, int axis, i64 length) {
  if (primitives::allows_all(IndexMode::raise, indices, length)) return;
  const auto first = argmin(primitives::ResolvedIndices(indices, length).is_inside).item<i64>();
  const Array bad = indices.reshape({-1})[first];
  fail<IndexError>("{}: index {}, at position {}, is outside axis {} of length {}", operation,
                   bad.dtype() == DType::uint64 ? std::to_string(bad.item<u64>())
                                                : std::to_string(bad.item<i64>()),
                   first, axis, length);
}

Dims shape_along_axis(const Dims& source, const Dims& indices, int axis) {
  constexpr std::string_view name = "take_along_axis";
  if (indices.size() != source.size())
    fail("{}: the indices have {} axes, but the array has {}", name, indices.size(), source.size());
  Dims shape = indices;
  for (int other = 0; other < source.size(); ++other) {
    if (other == axis || source[other] == 1) continue;
    if (shape[other] != 1 && shape[other] != source[other]) {
      fail<IndexError>("{}: indices of shape {} do not broadcast with shape {} along axis {}", name,
                       to_string(indices), to_string(source), other);
    }
    shape[other] = source[other];
  }
  return shape;
}

Array evaluated_for(std::string_view operation, const Array& x, const Expr& values) {
  check_device(operation, x, "the values", values.value().device.value_or(x.device()));
  check_convertible(operation, values.dtype(), x.dtype());
  return copy(values, empty(values.shape(), x.dtype(), x.device()));
}

Array ready_to_write(std::string_view operation, const Array& x, const Dims& shape, Array values) {
  check_same_device(operation, x, "the values", values);
  check_convertible(operation, values.dtype(), x.dtype());
  while (values.ndim() > shape.size() && values.shape()[0] == 1) values = values[0];
  if (!broadcast_strides(values.shape(), values.strides(), shape)) {
    fail("{}: cannot broadcast values of shape {} to the selected shape {}", operation,
         to_string(values.shape()), to_string(shape));
  }
  if (values.dtype() == x.dtype() && !may_overlap(values, x)) return values;
  return broadcast_to(copy(copying::distinct_elements(values), {.dtype = x.dtype()}),
                      values.shape());
}

}  // namespace sennit::indexing
