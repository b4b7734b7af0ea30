#include "array/indexing/subscripts.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "array/indexing/checks.hpp"
#include "core/fail.hpp"
#include "primitives/buckets.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit::indexing {
namespace {

/// How many of the array's axes an item indexes. An ellipsis counts as 0, and gets those left over.
int axes_named_by(const Subscript& item) {
  if (const auto* array = std::get_if<Array>(&item))
    return array->dtype() == DType::bool_ ? array->ndim() : 1;
  return std::holds_alternative<i64>(item) || std::holds_alternative<Slice>(item) ? 1 : 0;
}

void check_array_index(const Array& x, int axis, const Array& index) {
  check_same_device("index", x, "the indices", index);
  if (index.dtype() != DType::bool_) {
    if (is_integer(index.dtype())) return;
    fail<IndexError>("index: an array in a key must hold integers or bools, not {}",
                     to_string(index.dtype()));
  }
  for (int i = 0; i < index.ndim(); ++i) {
    // As in NumPy, a mask's empty axis matches any length.
    if (index.shape()[i] != x.shape()[axis + i] && index.shape()[i] != 0) {
      fail<IndexError>("index: a mask of shape {} does not match axis {} of shape {}",
                       to_string(index.shape()), axis + i, to_string(x.shape()));
    }
  }
}

/// Integer indices along one axis, which may stand for several that a mask covers.
struct AxisIndex {
  Array indices;
  i64 length;
  i64 stride;
};

void add_mask(std::vector<AxisIndex>& axes, const Array& view, const ArrayIndex& mask) {
  const Dims& shape = mask.array.shape();
  Dims strides;
  for (int i = 0; i < shape.size(); ++i) strides.push_back(view.strides()[mask.view_axis + i]);
  const auto chosen = primitives::Compaction::of_nonzero(mask.array);
  const i64 size = mask.array.size();
  const DType type = primitives::index_type(size);
  if (const auto flat = size == 0 ? Dims{0} : reshaped_strides(shape, strides, {size})) {
    axes.push_back({chosen.positions(type), size, (*flat)[0]});
    return;
  }
  const Dims steps = row_major_strides(shape);
  for (int i = 0; i < shape.size(); ++i)
    axes.push_back({chosen.coordinates(steps[i], shape[i], type), shape[i], strides[i]});
}

void check_broadcast(const std::vector<AxisIndex>& axes) {
  Dims shape;
  for (const AxisIndex& each : axes) {
    const Dims& own = each.indices.shape();
    while (shape.size() < own.size()) shape.insert(0, 1);
    for (int i = 0; i < own.size(); ++i) {
      i64& length = shape[shape.size() - own.size() + i];
      if (length == 1) length = own[i];
      if (own[i] == 1 || own[i] == length) continue;
      std::string shapes;
      for (const AxisIndex& other : axes) shapes += " " + to_string(other.indices.shape());
      fail<IndexError>("index: the arrays in the key do not broadcast together; they select{}",
                       shapes);
    }
  }
}

/// Merges several indexed axes into one that steps through all their elements, and through any gaps
/// between them. `shift` receives the offset of its first element. An index outside any of the axes
/// becomes the merged axis's length, which is outside it too.
AxisIndex merged_axis(const std::vector<AxisIndex>& axes, i64& shift) {
  i64 step = 0;
  i64 span = 0;
  bool is_empty = false;
  for (const auto& [indices, length, stride] : axes) {
    is_empty = is_empty || length == 0;
    if (length <= 1) continue;
    step = std::gcd(step, stride);
    span += (length - 1) * std::abs(stride);
    shift += (length - 1) * std::min<i64>(stride, 0);
  }
  step = std::max<i64>(step, 1);
  const i64 merged_length = is_empty ? 0 : span / step + 1;
  Expr position = -shift / step;
  Expr is_inside = true;
  for (const auto& [indices, length, stride] : axes) {
    const primitives::ResolvedIndices resolved(indices, length);
    position = position + resolved.position * (length > 1 ? stride / step : 0);
    is_inside = is_inside & resolved.is_inside;
  }
  return {astype(where(is_inside, position, merged_length), primitives::index_type(merged_length)),
          merged_length, step};
}

}  // namespace

ParsedKey::ParsedKey(const Array& x, const std::vector<Subscript>& key) {
  int named = 0;
  for (const Subscript& item : key) named += axes_named_by(item);
  if (named > x.ndim())
    fail<IndexError>("index: {} indices for shape {}", named, to_string(x.shape()));
  const auto is_ellipsis = [](const Subscript& item) {
    return std::holds_alternative<Ellipsis>(item);
  };
  if (std::ranges::count_if(key, is_ellipsis) > 1)
    fail<IndexError>("index: only one ellipsis is allowed");

  std::vector<Index> basic;
  int axis = 0;
  int view_axis = 0;
  bool has_begun = false;
  bool has_ended = false;
  for (const Subscript& item : key) {
    const int count = is_ellipsis(item) ? x.ndim() - named : axes_named_by(item);
    const auto* array = std::get_if<Array>(&item);
    const auto* position = std::get_if<i64>(&item);
    if (array != nullptr || position != nullptr) {
      is_separated = is_separated || has_ended;
      has_begun = true;
    } else {
      has_ended = has_begun;
    }
    if (position != nullptr) {
      basic.emplace_back(*position);
    } else if (const auto* slice = std::get_if<Slice>(&item)) {
      basic.emplace_back(*slice);
      ++view_axis;
    } else if (is_ellipsis(item)) {
      basic.emplace_back(ellipsis);
      view_axis += count;
    } else if (count == 0) {
      // A mask with no axes indexes a new axis of length 1.
      if (array != nullptr) {
        check_array_index(x, axis, *array);
        arrays.push_back({expand_dims(*array), view_axis, axis});
      }
      basic.emplace_back(newaxis);
      ++view_axis;
    } else {
      check_array_index(x, axis, *array);
      arrays.push_back({*array, view_axis, axis});
      for (int i = 0; i < count; ++i)
        basic.emplace_back(arrays.back().is_mask() ? Slice{0, array->shape()[i]} : Slice{});
      view_axis += count;
    }
    axis += count;
  }
  view = x[basic];
}

FlatKey::FlatKey(const ParsedKey& key) {
  const Array& view = key.view;
  std::vector<AxisIndex> axes;
  Dims shape = view.shape();
  Dims strides = view.strides();
  int removed = 0;
  for (const ArrayIndex& index : key.arrays) {
    if (index.is_mask()) {
      add_mask(axes, view, index);
    } else {
      axes.push_back({index.array, view.shape()[index.view_axis], view.strides()[index.view_axis]});
      is_trusted = false;
    }
    for (int i = 0; i < (index.is_mask() ? index.array.ndim() : 1); ++i) {
      shape.erase(index.view_axis + i - removed);
      strides.erase(index.view_axis + i - removed++);
    }
  }
  check_broadcast(axes);
  i64 shift = 0;
  const AxisIndex only = axes.size() == 1 ? axes[0] : merged_axis(axes, shift);
  indices = only.indices;
  axis = key.is_separated ? 0 : key.arrays[0].view_axis;
  shape.insert(axis, only.length);
  strides.insert(axis, only.stride);
  source = restride(view, view.dtype(), shape, strides,
                    view.size() == 0 ? 0 : shift * size_of(view.dtype()));
}

Dims FlatKey::result_shape() const {
  return primitives::along_axis(source, indices, axis).start.shape();
}

void check_arrays_inside(const ParsedKey& key) {
  for (const ArrayIndex& index : key.arrays) {
    if (!index.is_mask())
      check_inside("index", index.array, index.axis, key.view.shape()[index.view_axis]);
  }
}

}  // namespace sennit::indexing
