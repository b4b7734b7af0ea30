// Views that rearrange or reinterpret an array.
#include "sennit/views.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit {
namespace {

Dims all_axes(const Array& x) {
  Dims axes = x.shape();
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims distinct_axes(std::string_view operation, const Dims& axes, int rank) {
  Dims result;
  for (const i64 given : axes) {
    const int axis = checked_axis(operation, given, rank);
    if (std::ranges::count(result, axis) > 0) {
      fail("{}: axis {} appears twice in {}", operation, axis, to_string(axes));
    }
    result.push_back(axis);
  }
  return result;
}

Dims other_axes(const Array& x, const Dims& axes) {
  Dims others;
  for (const i64 axis : all_axes(x)) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

Array complex_part(const Array& x, int which) {
  const DType part = part_of(x.dtype());
  Dims strides = x.strides();
  for (i64& stride : strides) stride *= 2;
  return restride(x, part, x.shape(), strides, x.size() == 0 ? 0 : which * size_of(part));
}

}  // namespace

Array Array::permute(const Dims& axes) const {
  if (axes.size() != ndim()) {
    fail("permute: axes {} do not match shape {}", to_string(axes), to_string(shape_));
  }
  const Dims order = distinct_axes("permute", axes, ndim());
  return restride(*this, dtype_, permuted(shape_, order), permuted(strides_, order));
}

Array Array::T() const { return restride(*this, dtype_, reversed(shape_), reversed(strides_)); }

Array Array::view(DType type) const {
  const i64 old_size = size_of(dtype_);
  const i64 new_size = size_of(type);
  Array result = restride(*this, type, shape_, strides_);
  if (new_size != old_size) {
    const auto refuse = [&](std::string_view reason) {
      fail("view: cannot see {} of shape {} as {}: {}", to_string(dtype_), to_string(shape_),
           to_string(type), reason);
    };
    const int last = ndim() - 1;
    if (last < 0 || (strides_[last] != 1 && shape_[last] > 1 && size() > 0)) {
      refuse("it needs a contiguous last axis");
    }
    if (shape_[last] * old_size % new_size != 0) refuse("the last axis does not divide evenly");
    result.shape_[last] = shape_[last] * old_size / new_size;
    result.strides_[last] = 1;
    for (int axis = 0; axis < last; ++axis) {
      if (strides_[axis] * old_size % new_size != 0 && shape_[axis] > 1 && size() > 0) {
        refuse("a stride is no multiple of the new element");
      }
      result.strides_[axis] = strides_[axis] * old_size / new_size;
    }
  }
  check_alignment("view", result);
  return result;
}

Array broadcast_to(const Array& x, const Dims& shape) {
  check_shape("broadcast_to", shape, size_of(x.dtype()));
  const auto strides = broadcast_strides(x.shape(), x.strides(), shape);
  if (!strides) {
    fail("broadcast_to: cannot broadcast shape {} to {}", to_string(x.shape()), to_string(shape));
  }
  return restride(x, x.dtype(), shape, *strides);
}

Dims broadcast_shapes(const std::vector<Dims>& shapes) {
  Dims result;
  for (const Dims& shape : shapes) {
    check_shape("broadcast_shapes", shape, 1);
    Dims wider = result;
    while (wider.size() < shape.size()) wider.insert(0, 1);
    for (int axis = 0; axis < shape.size(); ++axis) {
      i64& length = wider[wider.size() - shape.size() + axis];
      if (length == 1) length = shape[axis];
      if (length != shape[axis] && shape[axis] != 1)
        fail("cannot broadcast shapes {} and {} together", to_string(result), to_string(shape));
    }
    result = wider;
  }
  return result;
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  Dims shape;
  for (const Array& array : arrays) shape = broadcast_shapes({shape, array.shape()});
  std::vector<Array> views = arrays;
  for (Array& view : views) view = broadcast_to(view, shape);
  return views;
}

Array permute_dims(const Array& x, const Dims& axes) { return x.permute(axes); }

Array moveaxis(const Array& x, int source, int destination) {
  return moveaxis(x, Dims{source}, Dims{destination});
}

Array moveaxis(const Array& x, const Dims& source, const Dims& destination) {
  if (source.size() != destination.size())
    fail("moveaxis: cannot move axes {} to {}", to_string(source), to_string(destination));
  const Dims from = distinct_axes("moveaxis", source, x.ndim());
  const Dims to = distinct_axes("moveaxis", destination, x.ndim());
  Dims order = other_axes(x, from);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (const auto* moved = std::ranges::find(to, axis); moved != to.end())
      order.insert(axis, from[moved - to.begin()]);
  }
  return x.permute(order);
}

Array swapaxes(const Array& x, int axis1, int axis2) {
  Dims order = all_axes(x);
  std::swap(order[checked_axis("swapaxes", axis1, x.ndim())],
            order[checked_axis("swapaxes", axis2, x.ndim())]);
  return x.permute(order);
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) fail("matrix_transpose: shape {} has under two axes", to_string(x.shape()));
  return moveaxis(x, -1, -2);
}

Array expand_dims(const Array& x, int axis) { return expand_dims(x, Dims{axis}); }

Array expand_dims(const Array& x, const Dims& axes) {
  Dims added = distinct_axes("expand_dims", axes, x.ndim() + axes.size());
  std::ranges::sort(added);
  Dims shape = x.shape();
  Dims strides = x.strides();
  for (const i64 axis : added) {
    shape.insert(axis, 1);
    strides.insert(axis, 0);
  }
  return restride(x, x.dtype(), shape, strides);
}

std::vector<Array> unstack(const Array& x, int axis) {
  const Array rows = moveaxis(x, checked_axis("unstack", axis, x.ndim()), 0);
  std::vector<Array> views(rows.shape(0));
  for (i64 i = 0; i < rows.shape(0); ++i) views[i] = rows[i];
  return views;
}

Array diagonal(const Array& x, const DiagonalOptions& options) {
  const Dims axes = distinct_axes("diagonal", {options.axis1, options.axis2}, x.ndim());
  const i64 offset = std::clamp(options.offset, -max_bytes, max_bytes);
  const Array corner = moveaxis(x, axes, {-2, -1}).slice(offset < 0 ? -2 : -1, {std::abs(offset)});
  Dims shape = corner.shape();
  Dims strides = corner.strides();
  const int last = x.ndim() - 1;
  shape[last - 1] = std::min(shape[last - 1], shape[last]);
  strides[last - 1] += strides[last];
  shape.pop_back();
  strides.pop_back();
  return restride(corner, x.dtype(), shape, strides);
}

Array flip(const Array& x) { return flip(x, all_axes(x)); }

Array flip(const Array& x, const Dims& axes) {
  Array result = x;
  for (const i64 axis : distinct_axes("flip", axes, x.ndim())) {
    result = result.slice(static_cast<int>(axis), {.step = -1});
  }
  return result;
}

Array squeeze(const Array& x) {
  Dims axes;
  for (const i64 axis : all_axes(x)) {
    if (x.shape()[axis] == 1) axes.push_back(axis);
  }
  return squeeze(x, axes);
}

Array squeeze(const Array& x, const Dims& axes) {
  const Dims dropped = distinct_axes("squeeze", axes, x.ndim());
  for (const i64 axis : dropped) {
    if (x.shape()[axis] != 1)
      fail("squeeze: axis {} of shape {} is not of length 1", axis, to_string(x.shape()));
  }
  const Dims kept = other_axes(x, dropped);
  return restride(x, x.dtype(), permuted(x.shape(), kept), permuted(x.strides(), kept));
}

Array real(const Array& x) { return is_complex(x.dtype()) ? complex_part(x, 0) : x; }

Array imag(const Array& x) {
  if (!is_complex(x.dtype())) fail<TypeError>("imag: {} is not complex", to_string(x.dtype()));
  return complex_part(x, 1);
}

}  // namespace sennit
