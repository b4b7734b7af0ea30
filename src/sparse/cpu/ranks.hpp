// Sorting one row's columns, as a permutation that the caller applies to whatever goes with them.
#pragma once

#include <vector>

#include "core/integers.hpp"

namespace sennit::sparse {

/// Finds the sorted order of a row's columns. It keeps its buffers from one row to the next.
class RowRanker {
 public:
  RowRanker();

  /// Returns the place of each column in a stable sort. The result is valid until the next call.
  template <class Column>
  const i64* rank(const Column* columns, i64 count);

  /// `rank_distinct` is `rank` for columns that all differ. It may read `overrun` columns past the
  /// last.
  static constexpr i64 overrun = 16;
  const i32* rank_distinct(const i32* columns, i64 count);

 private:
  template <class Word, class Column>
  void rank_by_sorting(const Column* columns, i64 count, Column least, int position_bits,
                       std::vector<Word>& words);

  /// Counts, for each of a few words, the words that are less. It may read and write up to a SIMD
  /// vector past the ends.
  void (*count_lesser_)(const i32* words, i64 count, i32* counts);
  i64 most_counted_;
  std::vector<i64> ranks_;
  std::vector<i32> narrow_ranks_;
  std::vector<u32> narrow_words_;
  std::vector<u64> wide_words_;
};

}  // namespace sennit::sparse
