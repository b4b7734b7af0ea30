// NumPy's basic indices.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

namespace sennit {

/// Python's `start:stop:step`. An end that is left out is written `std::nullopt`.
struct Slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

/// Python's `...`: all the axes that the other indices leave.
struct Ellipsis {};
inline constexpr Ellipsis ellipsis;

/// Python's `None`: a new axis of length 1.
struct NewAxis {};
inline constexpr NewAxis newaxis;

using Index = std::variant<std::int64_t, Slice, Ellipsis, NewAxis>;

}  // namespace sennit
