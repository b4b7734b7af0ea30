#include "sparse/indices.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "sennit/creation.hpp"
#include "sparse/gpu/run.hpp"

namespace sennit::sparse {
namespace {

template <class Key, class Position>
void count_keys(const Key* keys, i64 count, Position* starts, i64 key_count) {
  for (i64 i = 0; i < count; ++i) ++starts[i64{keys[i]} + 1];
  std::partial_sum(starts, starts + key_count + 1, starts);
}

// Each start moves on to its bucket's end while the bucket fills, and is then put back.
template <class Key, class Position>
void place_keys(const Key* keys, i64 count, Position* starts, i64 key_count, Position* order) {
  for (i64 i = 0; i < count; ++i) order[starts[keys[i]]++] = static_cast<Position>(i);
  std::copy_backward(starts, starts + key_count, starts + key_count + 1);
  starts[0] = 0;
}

}  // namespace

DType index_type(i64 largest) {
  return largest <= std::numeric_limits<i32>::max() ? DType::int32 : DType::int64;
}

bool is_plain(const Array& array, DType type, const Device& device) {
  return array.dtype() == type && array.device() == device && array.is_contiguous() &&
         address_of(array) % size_of(part_of(type)) == 0;
}

Array as_plain(const Array& array, DType type, const Device& device) {
  return is_plain(array, type, device) ? array : copy(array, empty(array.shape(), type, device));
}

Array host_indices(std::string_view name, const Array& array) {
  if (array.ndim() != 1)
    fail("csr: {} must be a vector, not of shape {}", name, to_string(array.shape()));
  if (array.size() == 0) return empty({0}, DType::int32, Device());
  if (!is_integer(array.dtype())) {
    fail<TypeError>("csr: {} must hold integers, not {}", name, to_string(array.dtype()));
  }
  const bool narrow = result_type(array.dtype(), DType::int32) == DType::int32;
  return as_plain(array, narrow ? DType::int32 : DType::int64, Device());
}

void check_indices(std::string_view name, const Array& indices, i64 limit) {
  visit_indices(indices, [&](const auto* values) {
    cpu::parallel_ranges(indices.size(), indices.nbytes(), [&](Range range) {
      for (i64 i = range.begin; i < range.end; ++i) {
        if (values[i] >= 0 && values[i] < limit) continue;
        fail("csr: entry {} has {} {}, but there are {} {}s", i, name, values[i], limit, name);
      }
    });
  });
}

void check_indptr(const Array& indptr, i64 rows, i64 entries) {
  if (indptr.size() != rows + 1) {
    fail("csr: {} rows need an indptr of length {}, not {}", rows, rows + 1, indptr.size());
  }
  visit_indices(indptr, [&](const auto* starts) {
    if (starts[0] != 0) fail("csr: indptr must start at 0, not {}", starts[0]);
    const auto* fall = std::is_sorted_until(starts, starts + rows + 1);
    if (fall != starts + rows + 1) {
      fail("csr: indptr falls from {} to {} at row {}", fall[-1], fall[0], fall - starts - 1);
    }
    if (starts[rows] != entries) {
      fail("csr: indptr ends at {}, but there are {} entries", starts[rows], entries);
    }
  });
}

Buckets sort_into_buckets(const Array& keys, i64 key_count) {
  const i64 count = keys.size();
  Buckets buckets{zeros({key_count + 1}, index_type(count), Device()), std::nullopt};
  visit_indices(keys, [&](const auto* key) {
    visit_indices(buckets.starts, [&]<class Position>(Position* starts) {
      count_keys(key, count, starts, key_count);
      if (std::is_sorted(key, key + count)) return;
      buckets.order = empty({count}, index_type(count), Device());
      place_keys(key, count, starts, key_count, buckets.order->template data<Position>());
    });
  });
  return buckets;
}

Array expand_rows(const Array& indptr) {
  const i64 rows = indptr.size() - 1;
  return visit_indices(indptr, [&](const auto* starts) {
    Array expanded = empty({starts[rows]}, index_type(rows), Device());
    visit_indices(expanded, [&]<class Row>(Row* out) {
      cpu::parallel_ranges(rows, expanded.nbytes(), [&](Range range) {
        for (i64 row = range.begin; row < range.end; ++row) {
          std::fill(out + starts[row], out + starts[row + 1], static_cast<Row>(row));
        }
      });
    });
    return expanded;
  });
}

void gather_bytes(const std::byte* values, i64 size, const Array& order, Range range,
                  std::byte* out) {
  visit_indices(order, [&](const auto* positions) {
    visit_size(size, [&](auto fixed) {
      for (i64 i = range.begin; i < range.end; ++i) {
        std::memcpy(out + (i - range.begin) * fixed, values + i64{positions[i]} * fixed, fixed);
      }
    });
  });
}

Array gather(const Array& values, const std::optional<Array>& order) {
  if (!order) return values;
  Array out = empty(order->shape(), values.dtype(), values.device());
  const Array plain = as_plain(values, values.dtype(), values.device());
  if (!on_cpu(values)) {
    gather_on_gpu(plain, *order, out);
    return out;
  }
  const i64 size = size_of(values.dtype());
  cpu::parallel_ranges(out.size(), 2 * out.nbytes(), [&](Range range) {
    gather_bytes(bytes_of(plain), size, *order, range, bytes_of(out) + range.begin * size);
  });
  return out;
}

}  // namespace sennit::sparse
