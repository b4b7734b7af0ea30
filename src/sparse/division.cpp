#include "sparse/division.hpp"

#include <algorithm>

#include "cpu/threads.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

/// If a matrix has at most this many times a block's capacity in rows, its `indptr` is no larger
/// than the table of spans that a GPU would send. It is then copied to the host and cut there.
constexpr i64 few_rows_per_capacity = 16;

template <class Offset>
std::vector<RowSpan> find_spans(const Offset* starts, i64 rows, i64 capacity) {
  std::vector<RowSpan> spans;
  for (i64 row = 0, end = 0; row < rows; row = end) {
    const Offset* furthest = starts + std::min(rows, row + capacity);
    end = std::upper_bound(starts + row, furthest + 1, starts[row] + capacity) - starts - 1;
    end = std::max(end, row + 1);
    spans.push_back({{row, end}, {starts[row], starts[end]}, 0});
  }
  cpu::parallel_each(std::span(spans), rows * i64{sizeof(Offset)}, [&](RowSpan& span) {
    Offset longest = 0;
    for (i64 row = span.rows.begin; row < span.rows.end; ++row)
      longest = std::max<Offset>(longest, starts[row + 1] - starts[row]);
    span.longest_row = longest;
  });
  return spans;
}

std::vector<RowSpan> spans_of(const Array& indptr, i64 capacity) {
  const i64 rows = indptr.size() - 1;
  if (!on_cpu(indptr) && rows > few_rows_per_capacity * capacity)
    return find_spans_on_gpu(indptr, capacity);
  return visit_indices(indptr.to(Device()),
                       [&](const auto* starts) { return find_spans(starts, rows, capacity); });
}

}  // namespace

Division divide_rows(const Array& indptr, i64 capacity) {
  const std::vector<RowSpan> spans = spans_of(indptr, capacity);
  Division division;
  if (!spans.empty()) division.blocks.reserve(spans.size() + spans.back().entries.end / capacity);
  for (const RowSpan& span : spans) {
    const auto add_block = [&](Range entries, i64 piece) {
      division.blocks.push_back({entries.begin, span.rows.begin, static_cast<i32>(piece),
                                 static_cast<i32>(entries.size()),
                                 static_cast<i32>(span.rows.size()),
                                 static_cast<i32>(std::min(span.longest_row, entries.size()))});
    };
    const i64 length = span.entries.size();
    if (length <= capacity) {
      add_block(span.entries, -1);
      continue;
    }
    const i64 step = ceil_div(length, ceil_div(length, capacity));
    division.long_rows.push_back({span.rows.begin, division.pieces, ceil_div(length, step)});
    for (i64 entry = span.entries.begin; entry < span.entries.end; entry += step)
      add_block({entry, std::min(entry + step, span.entries.end)}, division.pieces++);
  }
  return division;
}

std::span<u16> find_row_ends(const Array& indptr, const RowBlock& block, Range rows, u16* ends) {
  visit_indices(indptr, [&](const auto* starts) {
    for (i64 row = rows.begin; row < rows.end; ++row)
      ends[row - rows.begin] =
          static_cast<u16>(starts[block.first_row + row + 1] - block.first_entry);
  });
  if (block.piece >= 0) ends[0] = static_cast<u16>(block.entries);
  return {ends, static_cast<std::size_t>(rows.size())};
}

void restore_row_ends(const Array& indptr, const RowBlock& block, const u16* ends,
                      const Array& long_rows) {
  if (block.piece >= 0) {
    const LongRow& row = *std::ranges::lower_bound(records_in<const LongRow>(long_rows),
                                                   block.first_row, {}, &LongRow::row);
    if (block.piece + 1 < row.first_piece + row.pieces) return;
  }
  visit_indices(indptr, [&]<class Offset>(Offset* starts) {
    for (i64 row = 0; row < block.rows; ++row) {
      starts[block.first_row + row + 1] =
          static_cast<Offset>(block.first_entry + (block.piece < 0 ? ends[row] : block.entries));
    }
  });
}

}  // namespace sennit::sparse
