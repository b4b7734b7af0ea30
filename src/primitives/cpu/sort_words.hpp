// The CPU sorts unsigned words, each of which holds a key and, below it, the key's position. No two
// are then equal unless they are interchangeable, so an unstable vector sort gives a stable order.
// These are the vector loops that make, divide, sort and read such words.
#pragma once

#include <cstddef>

#include "primitives/key_order.hpp"

namespace sennit::primitives {

/// What one reading of some elements finds.
struct KeySurvey {
  u64 least = ~u64{0};
  u64 greatest = 0;
  bool is_sorted = true;
  /// Whether the keys give every element back: there is no -0, and no NaN but the usual one.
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
  /// Element i gets the position `first_position + i`.
  void (*pack)(const std::byte* elements, i64 count, const WordLayout& layout, i64 first_position,
               Word* words);
  /// For a layout that drops no bits.
  void (*unpack)(const Word* words, i64 count, const WordLayout& layout, std::byte* elements);
  /// Copies the words that are less than `pivot` to `less` and the rest to `others`, and returns
  /// the count of the first. Both need room for `spare_words` more.
  i64 (*split)(const Word* words, i64 count, Word pivot, Word* less, Word* others);
  /// Sorts each of several adjacent rows.
  void (*sort_rows)(Word* words, i64 rows, i64 length);
};

inline constexpr i64 spare_words = 8;

template <class Word>
WordLoops<Word> word_loops(DType type);

/// Extends a survey. With `continues`, the element before the first must be readable.
void survey_keys(DType type, const std::byte* elements, i64 count, KeyOrder order, bool continues,
                 KeySurvey& survey);

}  // namespace sennit::primitives
