// The columns of one row of a sparse product on the CPU, as a bitmap.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "sparse/cpu/ranks.hpp"

namespace sennit::sparse {

/// One word of the bitmap: bit i stands for column `32 * index + i`. A mesh's columns are
/// clustered, so a few words cover a long row.
struct ColumnWord {
  u32 index;
  u32 bits;
};

class ColumnSet {
 public:
  explicit ColumnSet(i64 columns)
      : words_(ceil_div(columns, 32)), used_(words_.size() + 1), summary_(words_.size() / 64 + 1) {}

  /// Adds words to the set. It is separate from the set so that a loop can keep its pointers in
  /// registers.
  struct Inserter {
    u32* words;
    u32* next_used;

    // There is no branch on whether a word is new, since that is seldom predictable.
    void insert(ColumnWord word) {
      const u32 old = words[word.index];
      words[word.index] = old | word.bits;
      *next_used = word.index;
      next_used += old == 0;
    }
  };

  /// Starts filling the set, which must be empty.
  Inserter inserter() { return {words_.data(), used_.data()}; }

  /// Empties the set, and returns how many columns it had.
  i64 take_count(const Inserter& filled) {
    i64 count = 0;
    for (const u32* index = used_.data(); index < filled.next_used; ++index)
      count += std::popcount(std::exchange(words_[*index], 0));
    return count;
  }

  /// Empties the set into `columns`, in order.
  template <class Index>
  void take_columns(const Inserter& filled, Index* columns) {
    const std::span used(used_.data(), filled.next_used);
    sort_indices(used);
    for (const u32 index : used) {
      for (u32 bits = std::exchange(words_[index], 0); bits != 0; bits &= bits - 1)
        *columns++ = static_cast<Index>(Index{32} * index + std::countr_zero(bits));
    }
  }

 private:
  /// Indices that lie close together are sorted by setting a bit for each, and reading them back.
  void sort_indices(std::span<u32> indices) {
    constexpr u32 most_summary_words_each = 4;
    u32 least = ~0U;
    u32 greatest = 0;
    for (const u32 index : indices) {
      least = std::min(least, index);
      greatest = std::max(greatest, index);
    }
    if ((greatest - least) / 64 > most_summary_words_each * indices.size()) {
      scattered_.assign(indices.begin(), indices.end());
      const i64* ranks = ranker_.rank(scattered_.data(), std::ssize(indices));
      for (std::size_t i = 0; i < indices.size(); ++i) indices[ranks[i]] = scattered_[i];
      return;
    }
    for (const u32 index : indices) summary_[index / 64] |= u64{1} << index % 64;
    u32* sorted = indices.data();
    for (u32 i = least / 64; i <= greatest / 64; ++i) {
      for (u64 bits = std::exchange(summary_[i], 0); bits != 0; bits &= bits - 1)
        *sorted++ = 64 * i + std::countr_zero(bits);
    }
  }

  std::vector<u32> words_;
  /// The indices of the words that are not zero.
  std::vector<u32> used_;
  std::vector<u64> summary_;
  std::vector<i32> scattered_;
  RowRanker ranker_;
};

}  // namespace sennit::sparse
