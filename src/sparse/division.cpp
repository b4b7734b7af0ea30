#include "sparse/division.hpp"

#include <algorithm>

#include "cpu/threads.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

template <class Offset>
Division divide(const Offset* starts, i64 rows, i64 capacity) {
  Division division;
  const auto add = [&](Range entries, Range block_rows, i64 piece) {
    const auto count = static_cast<i32>(entries.size());
    division.blocks.push_back({entries.begin, block_rows.begin, static_cast<i32>(piece), count,
                               static_cast<i32>(block_rows.size()), count});
  };
  for (i64 row = 0, end = 0; row < rows; row = end) {
    const i64 first = starts[row];
    const Offset* furthest = starts + std::min(rows, row + capacity);
    end = std::upper_bound(starts + row, furthest + 1, first + capacity) - starts - 1;
    if (end > row) {
      add({first, starts[end]}, {row, end}, -1);
      continue;
    }
    const i64 last = starts[++end];
    const i64 step = ceil_div(last - first, ceil_div(last - first, capacity));
    division.long_rows.push_back({row, division.pieces, ceil_div(last - first, step)});
    for (i64 entry = first; entry < last; entry += step) {
      add({entry, std::min(entry + step, last)}, {row, end}, division.pieces++);
    }
  }
  return division;
}

template <class Offset>
i32 longest_row(const Offset* starts, const RowBlock& block) {
  Offset longest = 0;
  for (i64 row = block.first_row; row < block.first_row + block.rows; ++row) {
    longest = std::max<Offset>(longest, starts[row + 1] - starts[row]);
  }
  return static_cast<i32>(std::min<Offset>(longest, block.entries));
}

}  // namespace

Division divide_rows(const Array& indptr, i64 capacity) {
  return visit_indices(indptr, [&](const auto* starts) {
    Division division = divide(starts, indptr.size() - 1, capacity);
    cpu::parallel_each(std::span(division.blocks), indptr.nbytes(),
                       [&](RowBlock& block) { block.longest_row = longest_row(starts, block); });
    return division;
  });
}

void find_row_ends(const Array& indptr, const RowBlock& block, u16* ends) {
  visit_indices(indptr, [&](const auto* starts) {
    for (i64 row = 0; row < block.rows; ++row) {
      ends[row] = static_cast<u16>(starts[block.first_row + row + 1] - block.first_entry);
    }
  });
  ends[block.rows - 1] = static_cast<u16>(block.entries);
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
