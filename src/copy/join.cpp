// concat and stack: copies into slices of one output.
#include <algorithm>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "core/storage.hpp"
#include "sennit/copy.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

struct Joined {
  int axis;
  Dims shape;
  DType type;
};

const Array& first_of(std::string_view operation, const std::vector<Array>& arrays) {
  if (arrays.empty()) fail("{}: there must be one array at least", operation);
  return arrays.front();
}

Joined describe(std::string_view operation, const std::vector<Array>& arrays, int axis) {
  const Array& first = first_of(operation, arrays);
  std::vector<DType> types(arrays.size());
  std::ranges::transform(arrays, types.begin(), &Array::dtype);
  Joined joined{checked_axis(operation, axis, first.ndim()), first.shape(), result_type(types)};
  joined.shape[joined.axis] = 0;
  for (const Array& array : arrays) {
    Dims expected = first.shape();
    if (array.ndim() == first.ndim()) expected[joined.axis] = array.shape(joined.axis);
    if (array.shape() != expected) {
      fail("{}: shapes {} and {} differ outside axis {}", operation, to_string(first.shape()),
           to_string(array.shape()), joined.axis);
    }
    if (array.device() != first.device()) {
      fail("{}: the arrays are on {} and {}", operation, to_string(first.device()),
           to_string(array.device()));
    }
    joined.shape[joined.axis] += array.shape(joined.axis);
    check_shape(operation, joined.shape, size_of(joined.type));
  }
  return joined;
}

Array join_into(std::string_view operation, std::vector<Array> arrays, const Array& out, int axis) {
  const Joined joined = describe(operation, arrays, axis);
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

  // An array that an earlier one would overwrite is read first.
  i64 start = 0;
  for (Array& array : arrays) {
    if (may_overlap(array, out.slice(joined.axis, {0, start}))) array = copy(array);
    start += array.shape(joined.axis);
  }
  start = 0;
  for (const Array& array : arrays) {
    const i64 stop = start + array.shape(joined.axis);
    copy(array, out.slice(joined.axis, {start, stop}));
    start = stop;
  }
  return out;
}

Array join(std::string_view operation, const std::vector<Array>& arrays, int axis) {
  const Joined joined = describe(operation, arrays, axis);
  return join_into(operation, arrays, empty(joined.shape, joined.type, arrays[0].device()), axis);
}

std::vector<Array> with_new_axis(const std::vector<Array>& arrays, int axis) {
  const Array& first = first_of("stack", arrays);
  checked_axis("stack", axis, first.ndim() + 1);
  std::vector<Array> expanded;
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
