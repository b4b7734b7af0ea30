// A table that turns a mask of lanes into the list of the chosen ones.
#pragma once

#include <array>

namespace sennit::primitives {

/// For each mask, the positions of its set bits, in order. A vector has eight words, and if a lane
/// has several of them, then its bit stands for them all.
template <class Position, std::size_t words_per_lane = 1>
static constexpr auto set_bits = [] {
  std::array<std::array<Position, 8>, 1 << 8 / words_per_lane> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (Position word = 0, count = 0; word < 8; ++word) {
      if ((mask >> word / words_per_lane & 1) != 0) table[mask][count++] = word;
    }
  }
  return table;
}();

}  // namespace sennit::primitives
