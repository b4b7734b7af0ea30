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

Array permute_dims(const Array& x, const Dims& axes) { return x.permute(axes); }

Array moveaxis(const Array& x, int source, int destination) {
  source = checked_axis("moveaxis", source, x.ndim());
  Dims order = all_axes(x);
  order.erase(source);
  order.insert(checked_axis("moveaxis", destination, x.ndim()), source);
  return x.permute(order);
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) fail("matrix_transpose: shape {} has under two axes", to_string(x.shape()));
  return moveaxis(x, -1, -2);
}

Array expand_dims(const Array& x, int axis) {
  axis = checked_axis("expand_dims", axis, x.ndim() + 1);
  Dims shape = x.shape();
  Dims strides = x.strides();
  shape.insert(axis, 1);
  strides.insert(axis, 0);
  return restride(x, x.dtype(), shape, strides);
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
  Dims kept;
  for (const i64 axis : all_axes(x)) {
    if (std::ranges::count(dropped, axis) == 0) {
      kept.push_back(axis);
    } else if (x.shape()[axis] != 1) {
      fail("squeeze: axis {} of shape {} is not of length 1", axis, to_string(x.shape()));
    }
  }
  return restride(x, x.dtype(), permuted(x.shape(), kept), permuted(x.strides(), kept));
}

Array real(const Array& x) { return is_complex(x.dtype()) ? complex_part(x, 0) : x; }

Array imag(const Array& x) {
  if (!is_complex(x.dtype())) fail<TypeError>("imag: {} is not complex", to_string(x.dtype()));
  return complex_part(x, 1);
}

}  // namespace sennit
