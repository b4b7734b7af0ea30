// The CPU's side of structure_jobs.hpp, except for merging, which is in merge.cpp.
#include <cstring>

#include "cpu/addresses.hpp"
#include "sparse/cpu/ranks.hpp"
#include "sparse/cpu/row_ranges.hpp"
#include "sparse/structure_jobs.hpp"

namespace sennit::sparse {
namespace {

/// Rows are written this many elements at a time, and later rows overwrite the excess. A loop of
/// varying length would mispredict its end.
constexpr i64 short_run = 8;

template <class Offset, class Row>
void fill_rows(const Offset* starts, Range rows, Row* out) {
  const i64 limit = starts[rows.end];
  for (i64 row = rows.begin; row < rows.end; ++row) {
    const i64 end = starts[row + 1];
    if (end + short_run > limit) {
      std::fill(out + starts[row], out + end, static_cast<Row>(row));
      continue;
    }
    for (i64 entry = starts[row]; entry < end; entry += short_run)
      std::fill_n(out + entry, short_run, static_cast<Row>(row));
  }
}

/// Copies each row's run of `size`-byte elements. A short row copies `short_run` elements, and
/// later rows overwrite the excess. `available` is the source's length.
template <class Offset, class Size>
void copy_runs(const Offset* indptr, const i64* starts, Range rows, const std::byte* from,
               i64 available, std::byte* to, Size size) {
  constexpr i64 rows_ahead = 16;
  const i64 limit = indptr[rows.end];
  for (i64 row = rows.begin; row < rows.end; ++row) {
    if (row + rows_ahead < rows.end)
      cpu::prefetch(cpu::address_of(from, starts[row + rows_ahead] * size), 2 * cpu::cache_line);
    const i64 length = indptr[row + 1] - indptr[row];
    const std::byte* source = from + starts[row] * size;
    std::byte* target = to + i64{indptr[row]} * size;
    if (length <= short_run && indptr[row] + short_run <= limit &&
        starts[row] + short_run <= available) {
      std::memcpy(target, source, short_run * size);
    } else {
      std::memcpy(target, source, length * size);
    }
  }
}

template <class Offset, class Column>
void sort_rows(const Offset* starts, Range rows, Column* columns, Offset* order) {
  RowRanker ranker;
  std::vector<std::pair<Column, Offset>> sorted;
  for (i64 row = rows.begin; row < rows.end; ++row) {
    const i64 first = starts[row];
    const i64 length = starts[row + 1] - first;
    if (std::is_sorted(columns + first, columns + first + length)) continue;
    const i64* ranks = ranker.rank(columns + first, length);
    if (std::ssize(sorted) < length) sorted.resize(length);
    for (i64 i = 0; i < length; ++i) sorted[ranks[i]] = {columns[first + i], order[first + i]};
    for (i64 i = 0; i < length; ++i) std::tie(columns[first + i], order[first + i]) = sorted[i];
  }
}

}  // namespace

void expand_rows_on_cpu(const Array& indptr, const Array& out) {
  visit_indices(indptr, [&](const auto* starts) {
    parallel_rows(indptr.size() - 1, starts, size_of(out.dtype()), [&](Range rows) {
      visit_indices(out, [&](auto* expanded) { fill_rows(starts, rows, expanded); });
    });
  });
}

void locate_on_cpu(const Structure& a, const Array& rows, const Array& columns, const Array& out) {
  const auto search = [&]<class Offset, class Column>(const Offset* starts, const Column* stored,
                                                      const auto* row, Range range) {
    const Column* column = elements_of<Column>(columns);
    Offset* places = elements_of<Offset>(out);
    const auto nowhere = static_cast<Offset>(a.entries());
    for (i64 i = range.begin; i < range.end; ++i) {
      const Column* end = stored + starts[i64{row[i]} + 1];
      const Column* found = std::lower_bound(stored + starts[row[i]], end, column[i]);
      places[i] =
          found < end && *found == column[i] ? static_cast<Offset>(found - stored) : nowhere;
    }
  };
  cpu::parallel_ranges(out.size(), out.size() * cpu::cache_line, [&](Range range) {
    visit_indices(a.indptr, [&](const auto* starts) {
      visit_indices(a.indices, [&](const auto* stored) {
        visit_indices(rows, [&](const auto* row) { search(starts, stored, row, range); });
      });
    });
  });
}

void copy_rows_on_cpu(const CsrArrays& a, const Array& starts, const CsrArrays& out) {
  visit_indices(out.indptr, [&](const auto* indptr) {
    parallel_rows(out.rows(), indptr, 2 * size_of(a.data.dtype()), [&](Range rows) {
      const auto copy_part = [&](const Array& from, const Array& to) {
        visit_size(size_of(from.dtype()), [&](auto size) {
          copy_runs(indptr, elements_of<i64>(starts), rows, bytes_of(from), from.size(),
                    bytes_of(to), size);
        });
      };
      copy_part(a.indices, out.indices);
      copy_part(a.data, out.data);
    });
  });
}

void sort_rows_on_cpu(const Structure& a, const Array& order) {
  visit_indices(a.indptr, [&]<class Offset>(const Offset* starts) {
    parallel_rows(a.rows(), starts, cpu::cache_line, [&](Range rows) {
      visit_indices(a.indices, [&](auto* columns) {
        sort_rows(starts, rows, columns, elements_of<Offset>(order));
      });
    });
  });
}

}  // namespace sennit::sparse
