#include "primitives/sort.hpp"

#include <limits>

#include "core/fail.hpp"
#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit::primitives {
namespace {

/// Which outputs a sort writes, and the values that travel with its keys.
struct SortParts {
  bool keys_out;
  std::optional<DType> values_out = std::nullopt;
  std::optional<Array> values = std::nullopt;
};

SortedPairs sort_real_rows(const Array& keys, const SortOrder& order, const SortParts& parts) {
  const int key_bits = is_integer(keys.dtype()) ? order.key_bits : 64;
  SortJob job{dense(keys),
              key_order(keys.dtype(), order.descending),
              std::clamp<int>(key_bits, 1, 8 * size_of(keys.dtype())),
              {},
              {},
              {}};
  if (parts.values) job.values = dense(*parts.values);
  if (parts.keys_out) job.keys_out = empty(keys.shape(), keys.dtype(), keys.device());
  if (parts.values_out) job.values_out = empty(keys.shape(), *parts.values_out, keys.device());
  (on_cpu(keys) ? sort_on_cpu : sort_on_gpu)(job);
  return {job.keys_out.value_or(Array()), job.values_out.value_or(Array())};
}

/// Sorts by the imaginary parts, then by the real parts, and lastly by which parts are NaN.
Array complex_rows_in_order(Array keys, const SortOrder& order, std::optional<Array>& values) {
  const auto reorder_by = [&](const Array& part) {
    const auto reordered = [&](const Array& x) {
      return sort_real_rows(part, order, {false, x.dtype(), x}).values;
    };
    if (values) values = reordered(*values);
    keys = reordered(keys);
  };
  reorder_by(copy(imag(keys)));
  reorder_by(copy(real(keys)));
  reorder_by(astype(isnan(real(keys)), DType::uint8) * 2 + isnan(imag(keys)));
  return keys;
}

SortedPairs sort_rows(const Array& keys, const SortOrder& order, const SortParts& parts) {
  if (!is_complex(keys.dtype())) return sort_real_rows(keys, order, parts);
  std::optional<Array> values = parts.values;
  if (parts.values_out && !values) {
    values =
        broadcast_to(arange(0, keys.shape(1), 1, parts.values_out, keys.device()), keys.shape());
  }
  const Array sorted = complex_rows_in_order(keys, order, values);
  return {sorted, values.value_or(Array())};
}

SortedPairs sort_along_axis(const Array& keys, const SortOrder& order, SortParts parts) {
  const int axis = checked_axis("sort", order.axis, keys.ndim());
  const i64 length = keys.shape(axis);
  if (parts.values_out == DType::int32 && !parts.values && length > std::numeric_limits<i32>::max())
    fail("sort: int32 cannot hold the positions of {} keys", length);
  if (keys.size() == 0) {
    return {empty(keys.shape(), keys.dtype(), keys.device()),
            empty(keys.shape(), parts.values_out.value_or(DType::int64), keys.device())};
  }
  const auto as_rows = [&](const Array& x) { return moveaxis(x, axis, -1).reshape({-1, length}); };
  const auto from_rows = [&](const Array& rows) {
    if (rows.size() == 0) return rows;
    return dense(moveaxis(rows.reshape(moveaxis(keys, axis, -1).shape()), -1, axis));
  };
  if (parts.values) parts.values = as_rows(*parts.values);
  const SortedPairs sorted = sort_rows(as_rows(keys), order, parts);
  return {from_rows(sorted.keys), from_rows(sorted.values)};
}

}  // namespace

Array sort_keys(const Array& keys, const SortOrder& order) {
  return sort_along_axis(keys, order, {true}).keys;
}

SortedPairs sort_pairs(const Array& keys, const Array& values, const SortOrder& order) {
  if (values.shape() != keys.shape() || values.device() != keys.device())
    fail("sort: the values must have the keys' shape and device");
  return sort_along_axis(keys, order, {true, values.dtype(), values});
}

SortedPairs sort_with_positions(const Array& keys, const SortOrder& order, DType position_type) {
  return sort_along_axis(keys, order, {true, position_type});
}

Array sorted_positions(const Array& keys, const SortOrder& order, DType position_type) {
  return sort_along_axis(keys, order, {false, position_type}).values;
}

}  // namespace sennit::primitives
