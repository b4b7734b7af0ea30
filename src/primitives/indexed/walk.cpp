#include "primitives/indexed/walk.hpp"

#include <algorithm>

namespace sennit::primitives {
namespace {

Placement broadcast_placement(const Array& array, const Dims& shape) {
  Placement placement = placement_of(array);
  placement.strides = *broadcast_strides(array.shape(), placement.strides, shape);
  return placement;
}

}  // namespace

Walk::Walk(const Lookup& lookup, const Array& dense_array, const Dims& leading_strides)
    : indexed_array(&lookup.start),
      index_array(&lookup.indices),
      dense_array(&dense_array),
      shape(lookup.start.shape()),
      indexed(placement_of(lookup.start)),
      indices(broadcast_placement(lookup.indices, shape)),
      dense(broadcast_placement(dense_array, shape)),
      length(lookup.length),
      stride(lookup.stride * size_of(lookup.start.dtype())),
      size(size_of(lookup.start.dtype())) {
  // `simplify` follows its first placement. This one is an imaginary contiguous array in the order
  // of `leading_strides`, so that no axis is reversed or kept from merging.
  Placement leader{0, leading_strides};
  i64 step = 1;
  for (const i64 axis : reversed(memory_order(leading_strides))) {
    leader.strides[axis] = step;
    step *= shape[axis];
  }
  simplify(shape, std::array{&leader, &indexed, &indices, &dense});
  if (shape.empty()) {
    shape = {1};
    indexed.strides = indices.strides = dense.strides = {0};
  }
}

Range Walk::reach() const {
  Range bytes = byte_span(shape, indexed, size);
  (stride < 0 ? bytes.begin : bytes.end) += (length - 1) * stride;
  return bytes;
}

Walk Walk::part(int axis, Range range) const {
  Walk result = *this;
  result.shape[axis] = range.size();
  for (Placement* each : {&result.indexed, &result.indices, &result.dense})
    each->offset += range.begin * each->strides[axis];
  return result;
}

void Walk::for_each_part(int most_axes, FunctionRef<void(const Walk&)> visit) const {
  if (rank() <= most_axes) return visit(*this);
  const int shortest = static_cast<int>(std::ranges::min_element(shape) - shape.begin());
  for (i64 i = 0; i < shape[shortest]; ++i) {
    Walk slice = part(shortest, {i, i + 1});
    slice.shape.erase(shortest);
    for (Placement* each : {&slice.indexed, &slice.indices, &slice.dense})
      each->strides.erase(shortest);
    slice.for_each_part(most_axes, visit);
  }
}

void Walk::widen_elements(bool aligned) {
  const int last = rank() - 1;
  if (indices.strides[last] != 0 || indexed.strides[last] != size || dense.strides[last] != size)
    return;
  const i64 row_bytes = shape[last] * size;
  i64 bits = row_bytes | 16;
  if (aligned) {
    bits |= stride | (ArrayAccess::storage(*indexed_array).origin + indexed.offset) |
            (ArrayAccess::storage(*dense_array).origin + dense.offset);
    for (int axis = 0; axis < last; ++axis) bits |= indexed.strides[axis] | dense.strides[axis];
  }
  size = bits & -bits;
  shape[last] = row_bytes / size;
  indexed.strides[last] = dense.strides[last] = size;
  if (shape[last] == 1 && last > 0) {
    shape.pop_back();
    for (Placement* each : {&indexed, &indices, &dense}) each->strides.pop_back();
  }
}

}  // namespace sennit::primitives
