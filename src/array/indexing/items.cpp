// getitem and setitem.
#include "array/indexing/checks.hpp"
#include "array/indexing/subscripts.hpp"
#include "core/overlap.hpp"
#include "primitives/compaction.hpp"
#include "primitives/scatter.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using namespace indexing;

bool has_one_mask(const ParsedKey& key) {
  return key.arrays.size() == 1 && key.arrays[0].is_mask();
}

/// Views the elements as unsigned integers, which expressions copy bit for bit. A new last axis has
/// one integer for each element, or two for complex128.
Array as_words(const Array& array) {
  const i64 words = size_of(array.dtype()) == 16 ? 2 : 1;
  Dims shape = array.shape();
  Dims strides = array.strides();
  for (i64& stride : strides) stride *= words;
  shape.push_back(words);
  strides.push_back(1);
  return restride(array, raw_type(size_of(array.dtype()) / words), shape, strides);
}

/// Assigns under a mask if the values are the same for every selected place. That needs no count of
/// the places, and so no wait for a GPU. Returns false, having done nothing, for other values.
bool fill_under_mask(const ParsedKey& key, const Array& values) {
  const auto& [mask, view_axis, axis] = key.arrays[0];
  Dims shape = key.view.shape();
  for (int i = 0; i < mask.ndim(); ++i) shape.erase(view_axis);
  const int selected_axis = key.is_separated ? 0 : view_axis;
  shape.insert(selected_axis, 1);
  if (key.view.ndim() == max_rank || !broadcast_strides(values.shape(), values.strides(), shape))
    return false;

  Array spread = squeeze(broadcast_to(ready_to_write("index", key.view, shape, values), shape),
                         {selected_axis});
  for (int i = 0; i < mask.ndim(); ++i) spread = expand_dims(spread, view_axis);
  const Array words = as_words(key.view);
  Array aligned = mask;
  while (aligned.ndim() < words.ndim() - view_axis) aligned = expand_dims(aligned, -1);
  copy(where(aligned, as_words(spread), words), words);
  return true;
}

}  // namespace

Array getitem(const Array& x, const std::vector<Subscript>& key) {
  const ParsedKey parsed(x, key);
  if (parsed.arrays.empty()) return parsed.view;
  if (has_one_mask(parsed) && parsed.arrays[0].array.ndim() == parsed.view.ndim())
    return primitives::Compaction::of_nonzero(parsed.arrays[0].array).select(parsed.view);

  const FlatKey flat(parsed);
  const primitives::Lookup from = primitives::along_axis(flat.source, flat.indices, flat.axis);
  Array out = empty(from.start.shape(), x.dtype(), x.device());
  if (!gather(from, out, flat.is_trusted ? IndexMode::drop : IndexMode::raise))
    check_arrays_inside(parsed);
  return out;
}

void setitem(const Output& x, const std::vector<Subscript>& key, const Array& values) {
  const ParsedKey parsed(x, key);
  const Array& view = parsed.view;
  check_output("index", view);
  if (parsed.arrays.empty()) {
    copy(ready_to_write("index", view, view.shape(), values), view);
    return;
  }
  if (has_one_mask(parsed) && fill_under_mask(parsed, values)) return;

  const FlatKey flat(parsed);
  const Array ready = ready_to_write("index", view, flat.result_shape(), values);
  const Array indices = may_overlap(flat.indices, view) ? copy(flat.indices) : flat.indices;
  if (!primitives::scatter(flat.source, indices, ready,
                           {.axis = flat.axis,
                            .mode = flat.is_trusted ? IndexMode::drop : IndexMode::raise,
                            .distinct = flat.is_trusted})) {
    check_arrays_inside(parsed);
  }
}

void setitem(const Output& x, const std::vector<Subscript>& key, const Expr& values) {
  setitem(x, key, evaluated_for("index", x, values));
}

}  // namespace sennit
