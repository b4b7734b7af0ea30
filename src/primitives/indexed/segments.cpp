#include "primitives/segments.hpp"

#include "primitives/indexed/reduction.hpp"
#include "primitives/indexed/runs.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit::primitives {
namespace {

Array contiguous_in(const Array& array, DType type) {
  const bool is_aligned = address_of(array) % size_of(part_of(type)) == 0;
  return array.dtype() == type && array.is_contiguous() && is_aligned
             ? array
             : copy(array, {.dtype = type});
}

/// Views a contiguous array as (outer, axis, inner), by merging the axes on each side of the given
/// one.
Array around_axis(const Array& array, int axis) {
  Dims shape{1, array.shape()[axis], 1};
  for (int other = 0; other < array.ndim(); ++other) {
    if (other != axis) shape[other < axis ? 0 : 2] *= array.shape()[other];
  }
  return array.reshape(shape);
}

}  // namespace

Array reduce_segments(const Array& values, const Array& offsets, const SegmentOptions& options) {
  const int axis = options.axis;
  const DType type = values.dtype();
  const Reduce reduce = reduction_for(type, options.reduce);
  const Scalar empty_result = reduce == Reduce::add ? Scalar(0) : neutral_value(type, reduce);
  Dims shape = values.shape();
  shape[axis] = offsets.size() - 1;
  if (product(shape) == 0 || values.size() == 0 || (options.order && options.order->size() == 0))
    return full(shape, empty_result, type, values.device());

  Runs runs{values, std::nullopt, contiguous_in(offsets, offsets.dtype()), true};
  if (options.order) runs.order = contiguous_in(*options.order, options.order->dtype());
  if (!on_cpu(values)) {
    Array out = full(shape, empty_result, type, values.device());
    runs.values = moveaxis(values, axis, 0);
    reduce_runs_on_gpu(runs, moveaxis(out, axis, 0), reduce);
    return out;
  }
  const Array out = empty(shape, combining_type(type), Device());
  runs.values = around_axis(contiguous_in(values, out.dtype()), axis);
  reduce_runs_on_cpu(runs, around_axis(out, axis), reduce, empty_result);
  return contiguous_in(out, type);
}

}  // namespace sennit::primitives
