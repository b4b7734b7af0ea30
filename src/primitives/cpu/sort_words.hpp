// The CPU sorts unsigned words, each of which holds a key in its high bits and the key's position
// in its low ones. No two are then equal unless they are interchangeable, so an unstable SIMD sort
// gives a stable order. These are the loops that pack, partition, sort and unpack such words.
#pragma once

#include <cstddef>

#include "primitives/key_order.hpp"

namespace sennit::primitives {

/// What one pass over some elements finds out about their keys.
struct KeySurvey {
  u64 least = ~u64{0};
  u64 greatest = 0;
  bool is_sorted = true;
  /// Whether every element can be recovered from its key, so there is no -0 and no unusual NaN.
  bool is_exact = true;
};

/// A word is (key - least) >> dropped_bits, followed by `position_bits` of position.
struct WordLayout {
  KeyOrder order;
  u64 least = 0;
  int dropped_bits = 0;
  int position_bits = 0;
};

/// The loops for one type of element and one of word, in the best instruction set.
template <class Word>
struct WordLoops {
  /// Packs elements into words. Element i gets the position `first_position + i`.
  void (*pack)(const std::byte* elements, i64 count, const WordLayout& layout, i64 first_position,
               Word* words);
  /// Recovers the elements. The layout must drop no bits.
  void (*unpack)(const Word* words, i64 count, const WordLayout& layout, std::byte* elements);
  /// Copies the words that are less than `pivot` to `less` and the rest to `others`, and returns
  /// how many are less. Both outputs need room for `spare_words` more.
  i64 (*split)(const Word* words, i64 count, Word pivot, Word* less, Word* others);
  /// Sorts each of several adjacent rows.
  void (*sort_rows)(Word* words, i64 rows, i64 length);
};

inline constexpr i64 spare_words = 8;

template <class Word>
WordLoops<Word> word_loops(DType type);

/// Adds elements to a survey. With `continues`, the element before the first is read too.
void survey_keys(DType type, const std::byte* elements, i64 count, KeyOrder order, bool continues,
                 KeySurvey& survey);

}  // namespace sennit::primitives
