#include "sparse/cpu/ranks.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sparse/cpu/ranks.cpp"
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Lanes = hn::CappedTag<i32, 16>;

void count_lesser(const i32* words, i64 count, i32* counts) {
  const Lanes lanes;
  for (i64 first = 0; first < count; first += static_cast<i64>(hn::Lanes(lanes))) {
    const auto ours = hn::LoadU(lanes, words + first);
    auto lesser = hn::Zero(lanes);
    // The words have only 31 bits, so the sign of a difference says which is less.
    for (i64 other = 0; other < count; ++other)
      lesser = hn::Sub(lesser, hn::ShiftRight<31>(hn::Sub(hn::Set(lanes, words[other]), ours)));
    hn::StoreU(lesser, lanes, counts + first);
  }
}

std::pair<decltype(&count_lesser), i64> counting_loop() {
  return {count_lesser, hn::Lanes(Lanes())};
}

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::sparse {
namespace {

/// For rows of up to this many SIMD vectors, comparing every pair of columns beats a sort, since it
/// has no branch to mispredict.
constexpr i64 most_counted_vectors = 5;
constexpr i64 most_lanes = 16;

}  // namespace

HWY_EXPORT(counting_loop);

RowRanker::RowRanker()
    : narrow_ranks_(most_counted_vectors * most_lanes),
      narrow_words_(most_counted_vectors * most_lanes) {
  std::tie(count_lesser_, most_counted_) = HWY_DYNAMIC_DISPATCH(counting_loop)();
  most_counted_ *= most_counted_vectors;
}

// Each word holds a column in its high bits and its position in the low ones, so no two are equal.
template <class Word, class Column>
void RowRanker::rank_by_sorting(const Column* columns, i64 count, Column least, int position_bits,
                                std::vector<Word>& words) {
  if (std::ssize(words) < count) words.resize(count);
  for (i64 i = 0; i < count; ++i)
    words[i] = static_cast<Word>(columns[i] - least) << position_bits | static_cast<Word>(i);
  if constexpr (sizeof(Word) == 4) {
    if (count <= most_counted_) {
      i32 counts[most_counted_vectors * most_lanes];
      count_lesser_(reinterpret_cast<const i32*>(words.data()), count, counts);
      std::copy_n(counts, count, ranks_.data());
      return;
    }
  }
  thread_local const hwy::Sorter sorter;
  sorter(words.data(), count, hwy::SortAscending());
  const Word position_mask = (Word{1} << position_bits) - 1;
  for (i64 i = 0; i < count; ++i) ranks_[words[i] & position_mask] = i;
}

template <class Column>
const i64* RowRanker::rank(const Column* columns, i64 count) {
  if (std::ssize(ranks_) < count) ranks_.resize(count);
  Column least = std::numeric_limits<Column>::max();
  Column greatest = 0;
  for (i64 i = 0; i < count; ++i) {
    least = std::min(least, columns[i]);
    greatest = std::max(greatest, columns[i]);
  }
  const auto position_bits = static_cast<int>(std::bit_width(static_cast<u64>(count)));
  const auto bits = position_bits + std::bit_width(static_cast<u64>(greatest - least));
  if (bits <= 31) {
    rank_by_sorting(columns, count, least, position_bits, narrow_words_);
  } else if (bits <= 64) {
    rank_by_sorting(columns, count, least, position_bits, wide_words_);
  } else {
    wide_words_.resize(count);
    std::iota(wide_words_.begin(), wide_words_.end(), 0);
    std::ranges::stable_sort(wide_words_, {}, [&](u64 i) { return columns[i]; });
    for (i64 i = 0; i < count; ++i) ranks_[wide_words_[i]] = i;
  }
  return ranks_.data();
}

const i32* RowRanker::rank_distinct(const i32* columns, i64 count) {
  if (count <= most_counted_) {
    count_lesser_(columns, count, narrow_ranks_.data());
  } else {
    if (std::ssize(narrow_ranks_) < count) narrow_ranks_.resize(count);
    std::copy_n(rank(columns, count), count, narrow_ranks_.data());
  }
  return narrow_ranks_.data();
}

template const i64* RowRanker::rank(const i32* columns, i64 count);
template const i64* RowRanker::rank(const i64* columns, i64 count);

}  // namespace sennit::sparse
#endif
