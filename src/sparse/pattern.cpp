#include "sparse/pattern.hpp"

#include <algorithm>
#include <vector>

#include "sennit/creation.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

template <class Record>
Array bytes_on(const std::vector<Record>& records, const Device& device) {
  const Dims shape{std::ssize(records) * i64{sizeof(Record)}};
  return copy(wrap(reinterpret_cast<const u8*>(records.data()), shape),
              empty(shape, DType::uint8, device));
}

template <class Offset>
Partition make_partition(const Offset* starts, i64 rows, i64 capacity, const Device& device) {
  std::vector<RowBlock> blocks;
  std::vector<LongRow> long_rows;
  i64 pieces = 0;
  const auto add = [&](Range entries, Range block_rows, i64 longest, i64 piece) {
    blocks.push_back({entries.begin, block_rows.begin, piece, static_cast<u16>(entries.size()),
                      static_cast<u16>(block_rows.size()), static_cast<u16>(longest), 0});
  };
  for (i64 row = 0, end = 0; row < rows; row = end) {
    const i64 first = starts[row];
    i64 longest = 0;
    for (; end < std::min(rows, row + capacity) && starts[end + 1] - first <= capacity; ++end) {
      longest = std::max<i64>(longest, starts[end + 1] - starts[end]);
    }
    if (end > row) {
      add({first, starts[end]}, {row, end}, longest, -1);
      continue;
    }
    const i64 last = starts[++end];
    const i64 step = ceil_div(last - first, ceil_div(last - first, capacity));
    long_rows.push_back({row, pieces, ceil_div(last - first, step)});
    for (i64 entry = first; entry < last; entry += step) {
      add({entry, std::min(entry + step, last)}, {row, end}, step, pieces++);
    }
  }
  return {bytes_on(blocks, device), bytes_on(long_rows, device), std::ssize(blocks),
          std::ssize(long_rows), pieces};
}

}  // namespace

const Partition& Pattern::partition(i64 capacity) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = partitions_.find(capacity); known != partitions_.end())
    return known->second;
  Partition made = visit_indices(indptr.to(Device()), [&](const auto* starts) {
    return make_partition(starts, rows(), capacity, indptr.device());
  });
  return partitions_.emplace(capacity, std::move(made)).first->second;
}

Pattern& Pattern::transposed() {
  const std::scoped_lock lock(mutex_);
  if (!transposed_) {
    const Device device = indptr.device();
    Buckets by_column = sort_into_buckets(indices.to(Device()), columns);
    const Array row_indices = gather(expand_rows(indptr.to(Device())), by_column.order);
    if (by_column.order) by_column.order = by_column.order->to(device);
    transposed_ = std::make_unique<Pattern>(by_column.starts.to(device), row_indices.to(device),
                                            rows(), by_column.order);
  }
  return *transposed_;
}

}  // namespace sennit::sparse
