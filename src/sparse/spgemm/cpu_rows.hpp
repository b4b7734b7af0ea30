// What the CPU's two ways of multiplying sparse matrices share: handing out rows, and fetching
// them.
#pragma once

#include <atomic>

#include "cpu/addresses.hpp"
#include "cpu/threads.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Rows differ too much in cost to be shared out beforehand, so threads take about this many
/// entries of `a` at a time.
inline constexpr i64 entries_at_once = 4096;
/// How many entries of `a` ahead a row of `b` is prefetched.
inline constexpr i64 entry_lead = 8;

/// Hands out the rows of `a` to the threads that ask.
class RowQueue {
 public:
  explicit RowQueue(const Structure& a)
      : rows_(a.rows()), step_(std::max<i64>(entries_at_once * a.rows() / a.entries(), 1)) {}

  /// Runs `work` on as many threads as there are ranges for, and at most `most`.
  void run(i64 most, FunctionRef<void()> work) const {
    cpu::parallel_for(std::min({ceil_div(rows_, step_), i64{cpu::thread_count()}, most}),
                      [&](i64 /*thread*/) { work(); });
  }

  /// Returns an empty range once all the rows have been taken.
  Range next() {
    const i64 first = std::min(taken_.fetch_add(step_), rows_);
    return {first, std::min(first + step_, rows_)};
  }

 private:
  i64 rows_;
  i64 step_;
  std::atomic<i64> taken_ = 0;
};

/// Compressed rows, with elements of any kind.
template <class Index, class Element>
struct RowsOf {
  const Index* starts;
  const Element* elements;
};

/// Whether the rows of `b` that these rows of `a` use are so far apart that they need prefetching,
/// as a sample shows. It also makes sure that the entries to look ahead to exist.
template <class Index>
bool is_scattered(RowsOf<Index, Index> a, Range rows, i64 entries) {
  constexpr i64 samples = 16;
  constexpr i64 far = 256;
  const i64 first = a.starts[rows.begin];
  const i64 end = a.starts[rows.end];
  if (end - first <= samples || end + 2 * entry_lead > entries) return false;
  int jumps = 0;
  for (i64 i = (first + end - samples) / 2, last = i + samples; i < last; ++i)
    jumps += std::abs(i64{a.elements[i + 1]} - a.elements[i]) > far;
  return jumps > samples * 3 / 4;
}

/// Prefetches the rows of `b` that later entries will use, in each of the arrays given.
template <class Index, class... Element>
void prefetch_rows(const Index* b_rows, const Index* starts, const Element*... arrays) {
  cpu::prefetch_line(cpu::address_of(starts, b_rows[2 * entry_lead]));
  (cpu::prefetch(cpu::address_of(arrays, starts[b_rows[entry_lead]]), 2 * cpu::cache_line), ...);
}

template <class Index>
RowsOf<Index, Index> columns_of(const Structure& x) {
  return {elements_of<Index>(x.indptr), elements_of<Index>(x.indices)};
}

/// Limits the threads, since each has a dense vector over the columns, and together those must be
/// no larger than the matrices.
inline i64 most_dense_vectors(const Structure& a, const Structure& b, i64 product_entries) {
  return std::max<i64>((a.entries() + b.entries() + product_entries) / b.columns, 1);
}

}  // namespace sennit::sparse
