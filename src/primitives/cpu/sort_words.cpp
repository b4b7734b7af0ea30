#include "primitives/cpu/sort_words.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "primitives/cpu/sort_words.cpp"
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "primitives/cpu/compress-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::primitives::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The bits that a NaN's key is unpacked to: the positive quiet NaN, or true for a bool.
template <class Bits>
Bits usual_nan(KeyOrder order) {
  const u64 quiet_bit = (order.infinity & -order.infinity) / 2;
  return static_cast<Bits>(order.infinity + std::max<u64>(quiet_bit, 1));
}

// The compiler vectorises the loops that follow only if they have no branch, so these helpers
// compute the keys of key_order.h with masks instead.

template <class Bits>
Bits mask_if(bool condition) {
  return static_cast<Bits>(-static_cast<Bits>(condition));
}

template <class Bits>
Bits nan_mask(Bits bits, KeyOrder order) {
  using Signed = std::make_signed_t<Bits>;
  const Bits magnitude = bits & ~static_cast<Bits>(order.sign);
  // Bool has no sign, so its magnitude may have the top bit set.
  if constexpr (sizeof(Bits) == 1)
    return mask_if<Bits>(magnitude > static_cast<Bits>(order.infinity));
  return mask_if<Bits>(static_cast<Signed>(magnitude) > static_cast<Signed>(order.infinity));
}

template <bool is_float, class Bits>
Bits key_without_branches(Bits bits, KeyOrder order) {
  const auto flip = static_cast<Bits>(order.flip);
  if constexpr (!is_float) return bits ^ flip;
  const auto sign = static_cast<Bits>(order.sign);
  const Bits negative = mask_if<Bits>((bits & sign) != 0);
  return ((((bits | sign) ^ negative) - negative) | nan_mask(bits, order)) ^ flip;
}

template <class Bits, bool is_float>
void survey_elements(const Bits* x, i64 count, KeyOrder order, bool continues, KeySurvey& survey) {
  const Bits nan = usual_nan<Bits>(order);
  // Keys are compared as signed, since AVX2 has no unsigned comparison of 64-bit lanes.
  using Signed = std::make_signed_t<Bits>;
  constexpr Bits bias = Bits{1} << (8 * sizeof(Bits) - 1);
  order.flip ^= bias;
  const auto key_at = [&](i64 i) {
    return static_cast<Signed>(key_without_branches<is_float>(x[i], order));
  };
  Signed least = std::numeric_limits<Signed>::max();
  Signed greatest = std::numeric_limits<Signed>::min();
  Bits inexact = 0;
  for (i64 i = 0; i < count; ++i) {
    const Signed key = key_at(i);
    least = key < least ? key : least;
    greatest = key > greatest ? key : greatest;
    if constexpr (is_float) {
      const Bits bits = x[i];
      inexact |= (nan_mask(bits, order) & (bits ^ nan)) |
                 (mask_if<Bits>(bits == static_cast<Bits>(order.sign)) & bits);
    }
  }
  survey.least = std::min<u64>(survey.least, static_cast<Bits>(least ^ bias));
  survey.greatest = std::max<u64>(survey.greatest, static_cast<Bits>(greatest ^ bias));
  survey.is_exact = survey.is_exact && inexact == 0;
  if (!survey.is_sorted) return;
  Bits decreases = 0;
  for (i64 i = continues ? 0 : 1; i < count; ++i)
    decreases |= mask_if<Bits>(key_at(i) < key_at(i - 1));
  survey.is_sorted = decreases == 0;
}

template <class Bits, bool is_float, class Word>
void pack_words(const std::byte* elements, i64 count, const WordLayout& given, i64 first_position,
                Word* HWY_RESTRICT words) {
  using Wide = std::common_type_t<Bits, Word>;
  const auto* x = reinterpret_cast<const Bits*>(elements);
  const WordLayout layout = given;
  const Word step = layout.position_bits > 0 ? 1 : 0;
  auto position = static_cast<Word>(first_position * step);
  for (i64 i = 0; i < count; ++i, position += step) {
    const Wide key = static_cast<Bits>(key_without_branches<is_float>(x[i], layout.order) -
                                       static_cast<Bits>(layout.least));
    words[i] = static_cast<Word>(key >> layout.dropped_bits) << layout.position_bits | position;
  }
}

template <class Bits, bool is_float, class Word>
void unpack_words(const Word* words, i64 count, const WordLayout& given, std::byte* elements) {
  auto* HWY_RESTRICT x = reinterpret_cast<Bits*>(elements);
  const WordLayout layout = given;
  const Bits nan = usual_nan<Bits>(layout.order);
  const auto sign = static_cast<Bits>(layout.order.sign);
  for (i64 i = 0; i < count; ++i) {
    const auto above = static_cast<Bits>(words[i] >> layout.position_bits);
    const Bits key = static_cast<Bits>(above + static_cast<Bits>(layout.least)) ^
                     static_cast<Bits>(layout.order.flip);
    const Bits is_nan = mask_if<Bits>(key == std::numeric_limits<Bits>::max());
    const Bits negative = mask_if<Bits>((key & sign) == 0);
    const Bits number = ((key & ~sign) ^ negative) - negative;
    x[i] = is_float ? (nan & is_nan) | (number & ~is_nan) : key;
  }
}

template <class Word>
i64 split_words(const Word* words, i64 count, Word pivot, Word* less, Word* others) {
  const CompressTag<Word> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  i64 below = 0;
  i64 i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto vector = hn::LoadU(d, words + i);
    u64 is_less = 0;
    hn::StoreMaskBits(d, hn::Lt(vector, hn::Set(d, pivot)), reinterpret_cast<u8*>(&is_less));
    store_chosen(vector, is_less ^ ((1 << lanes) - 1), others + i - below);
    store_chosen(vector, is_less, less + below);
    below += std::popcount(is_less);
  }
  for (; i < count; ++i) (words[i] < pivot ? less[below++] : others[i - below]) = words[i];
  return below;
}

/// For rows up to this long, a sorting network with a row in each SIMD lane beats calling Highway's
/// sort for each row.
constexpr i64 longest_network = 256;

/// The pairs of positions that Batcher's merge exchange network compares.
std::vector<std::pair<u8, u8>> merge_exchange(int length) {
  std::vector<std::pair<u8, u8>> pairs;
  const int top = static_cast<int>(std::bit_ceil(static_cast<u32>(length))) / 2;
  for (int bit = top; bit > 0; bit /= 2) {
    for (int span = 2 * top, distance = bit, side = 0; span > bit;) {
      for (int i = 0; i + distance < length; ++i) {
        if ((i & bit) == side) pairs.emplace_back(i, i + distance);
      }
      span /= 2;
      distance = span - bit;
      side = bit;
    }
  }
  return pairs;
}

/// Sorts as many rows at once as a cache line has words, one in each lane.
template <class Word>
void sort_rows_across_lanes(Word* words, i64 rows, i64 length) {
  // Words are compared as signed, since AVX2 has no unsigned comparison of 64-bit lanes.
  using Signed = std::make_signed_t<Word>;
  constexpr Word bias = Word{1} << (8 * sizeof(Word) - 1);
  constexpr i64 together = 64 / sizeof(Word);
  const hn::CappedTag<Signed, together> d;
  thread_local std::pair<i64, std::vector<std::pair<u8, u8>>> network;
  if (network.first != length) network = {length, merge_exchange(static_cast<int>(length))};
  HWY_ALIGN Signed columns[longest_network][together];
  for (i64 first = 0; first < rows; first += together) {
    // The last group of rows overlaps the one before, and sorting those rows again changes nothing.
    Word* block = words + std::min(first, rows - together) * length;
    for (i64 i = 0; i < length; ++i) {
      for (i64 row = 0; row < together; ++row) columns[i][row] = block[row * length + i] ^ bias;
    }
    for (const auto& [low, high] : network.second) {
      for (std::size_t lane = 0; lane < together; lane += hn::Lanes(d)) {
        const auto a = hn::Load(d, columns[low] + lane);
        const auto b = hn::Load(d, columns[high] + lane);
        hn::Store(hn::Min(a, b), d, columns[low] + lane);
        hn::Store(hn::Max(a, b), d, columns[high] + lane);
      }
    }
    for (i64 i = 0; i < length; ++i) {
      for (i64 row = 0; row < together; ++row) block[row * length + i] = columns[i][row] ^ bias;
    }
  }
}

template <class Word>
void sort_word_rows(Word* words, i64 rows, i64 length) {
  if (length <= longest_network && rows * sizeof(Word) >= 64)
    return sort_rows_across_lanes(words, rows, length);
  thread_local const hwy::Sorter sorter;
  for (Word* row = words; row < words + rows * length; row += length) {
    if (!std::is_sorted(row, row + length)) sorter(row, length, hwy::SortAscending());
  }
}

template <class Word>
WordLoops<Word> loops_for(DType type) {
  return visit_key_type(type, [](auto bits, auto is_float) {
    using Bits = decltype(bits);
    return WordLoops<Word>{pack_words<Bits, is_float, Word>, unpack_words<Bits, is_float, Word>,
                           split_words<Word>, sort_word_rows<Word>};
  });
}

WordLoops<u32> narrow_word_loops(DType type) { return loops_for<u32>(type); }
WordLoops<u64> wide_word_loops(DType type) { return loops_for<u64>(type); }

void survey_any(DType type, const std::byte* elements, i64 count, KeyOrder order, bool continues,
                KeySurvey& survey) {
  visit_key_type(type, [&](auto bits, auto is_float) {
    using Bits = decltype(bits);
    survey_elements<Bits, is_float>(reinterpret_cast<const Bits*>(elements), count, order,
                                    continues, survey);
  });
}

}  // namespace sennit::primitives::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::primitives {

HWY_EXPORT(narrow_word_loops);
HWY_EXPORT(wide_word_loops);
HWY_EXPORT(survey_any);

template <>
WordLoops<u32> word_loops(DType type) {
  return HWY_DYNAMIC_DISPATCH(narrow_word_loops)(type);
}

template <>
WordLoops<u64> word_loops(DType type) {
  return HWY_DYNAMIC_DISPATCH(wide_word_loops)(type);
}

void survey_keys(DType type, const std::byte* elements, i64 count, KeyOrder order, bool continues,
                 KeySurvey& survey) {
  HWY_DYNAMIC_DISPATCH(survey_any)(type, elements, count, order, continues, survey);
}

}  // namespace sennit::primitives
#endif
