#include "primitives/gather.hpp"

#include "primitives/indexed/walk.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit::primitives {

ResolvedIndices::ResolvedIndices(const Expr& indices, i64 length) {
  // An index past int64 is out of range, not negative.
  const Expr given = astype(
      indices.dtype() == DType::uint64 ? minimum(indices, max_bytes) : indices, DType::int64);
  is_inside = (given >= -length) & (given < length);
  position = clip(where(given < 0, given + length, given), 0, length - 1);
}

bool allows_all(IndexMode mode, const Array& indices, i64 length) {
  if (mode == IndexMode::drop || indices.size() == 0) return true;
  if (length == 0) return false;
  return mode == IndexMode::clip || all(ResolvedIndices(indices, length).is_inside).item<bool>();
}

Lookup along_axis(const Array& source, const Array& indices, int axis) {
  Dims shape = source.shape();
  Dims strides = source.strides();
  shape.erase(axis);
  strides.erase(axis);
  for (const i64 extent : reversed(indices.shape())) {
    shape.insert(axis, extent);
    strides.insert(axis, 0);
  }
  Dims index_shape = indices.shape();
  Dims index_strides = indices.strides();
  for (int inner = axis + 1; inner < source.ndim(); ++inner) {
    index_shape.push_back(1);
    index_strides.push_back(0);
  }
  return {restride(source, source.dtype(), shape, strides),
          restride(indices, indices.dtype(), index_shape, index_strides), source.shape()[axis],
          source.strides()[axis]};
}

bool gather(const Lookup& from, const Array& out, IndexMode mode) {
  if (out.size() == 0 || from.length == 0) {
    if (mode == IndexMode::drop) copy(false, out);
    return allows_all(mode, from.indices, from.length);
  }
  const Outside outside = mode == IndexMode::raise  ? Outside::report
                          : mode == IndexMode::clip ? Outside::clip
                                                    : Outside::zero;
  const Walk walk(from, out, out.strides());
  return (on_cpu(out) ? move_on_cpu : move_on_gpu)(walk, Direction::gather, outside);
}

Array gather(const Array& source, const Array& indices, int axis) {
  const Lookup from = along_axis(source, indices, axis);
  Array out = empty(from.start.shape(), source.dtype(), source.device());
  static_cast<void>(gather(from, out, IndexMode::drop));
  return out;
}

}  // namespace sennit::primitives
