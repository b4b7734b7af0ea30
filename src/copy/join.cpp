// concat and stack: copies into slices of one output.
#include <algorithm>

#include "copy/gpu/join.hpp"
#include "copy/shapes.hpp"
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "core/storage.hpp"
#include "sennit/copy.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using copying::Joined;

/// Copies each array into its slice of `out`. An array may overlap `out` only by being that slice.
void copy_parts(const std::vector<Array>& arrays, const Array& out, int axis) {
  copying::JoinBatch batch(out, axis, arrays.size());
  i64 start = 0;
  for (const Array& array : arrays) {
    const i64 stop = start + array.shape(axis);
    if (!batch.add(array, start)) copy(array, out.slice(axis, {start, stop}));
    start = stop;
  }
  batch.flush();
}

Array join_into(std::string_view operation, std::vector<Array> arrays, const Array& out, int axis) {
  const Joined joined = copying::joined_kind(operation, arrays, axis);
  if (out.shape() != joined.shape) {
    fail("{}: the result has shape {}, but the output has {}", operation, to_string(joined.shape),
         to_string(out.shape()));
  }
  if (out.device() != arrays[0].device()) {
    fail("{}: the arrays are on {}, but the output is on {}", operation,
         to_string(arrays[0].device()), to_string(out.device()));
  }
  check_convertible(operation, joined.type, out.dtype());
  check_output(operation, out);

  // The parts are copied in no fixed order, so one that lies elsewhere in the output is read first.
  i64 start = 0;
  for (Array& array : arrays) {
    const i64 stop = start + array.shape(joined.axis);
    if (may_overlap(array, out) && !same_elements(array, out.slice(joined.axis, {start, stop})))
      array = copy(array);
    start = stop;
  }
  copy_parts(arrays, out, joined.axis);
  return out;
}

Array join(std::string_view operation, const std::vector<Array>& arrays, int axis) {
  const Joined joined = copying::joined_kind(operation, arrays, axis);
  Array out = empty(joined.shape, joined.type, arrays[0].device());
  copy_parts(arrays, out, joined.axis);
  return out;
}

std::vector<Array> with_new_axis(const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) fail("stack: there must be one array at least");
  const Array& first = arrays.front();
  checked_axis("stack", axis, first.ndim() + 1);
  std::vector<Array> expanded;
  expanded.reserve(arrays.size());
  for (const Array& array : arrays) {
    if (array.shape() != first.shape()) {
      fail("stack: shapes {} and {} differ", to_string(first.shape()), to_string(array.shape()));
    }
    expanded.push_back(expand_dims(array, axis));
  }
  return expanded;
}

}  // namespace

Array concat(const std::vector<Array>& arrays, const JoinOptions& options) {
  return join("concat", arrays, options.axis);
}

Array concat(const std::vector<Array>& arrays, const Output& out, const JoinOptions& options) {
  return join_into("concat", arrays, out, options.axis);
}

Array stack(const std::vector<Array>& arrays, const JoinOptions& options) {
  return join("stack", with_new_axis(arrays, options.axis), options.axis);
}

Array stack(const std::vector<Array>& arrays, const Output& out, const JoinOptions& options) {
  return join_into("stack", with_new_axis(arrays, options.axis), out, options.axis);
}

}  // namespace sennit
