// Reading and writing at indices and under masks, and counting.
#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "sennit/expr.hpp"

namespace sennit {

/// What happens to an index outside [-length, length). Only `raise` waits for a GPU.
enum class IndexMode : std::uint8_t {
  raise,
  /// The index is moved to the nearer end.
  clip,
  /// `take` gives 0 for the index, and `put` skips it.
  drop,
};

/// How a value is combined with the element that it is written to. `min` and `max` propagate NaNs.
enum class Reduce : std::uint8_t { replace, add, min, max };

struct SelectOptions {
  /// The axis may be left out only for a vector.
  std::optional<int> axis = std::nullopt;
  IndexMode mode = IndexMode::raise;
  /// Only `put` uses this.
  Reduce reduce = Reduce::replace;
};

/// Gathers the slices of `x` at `indices` along the axis. In the result's shape, the shape of
/// `indices` replaces that axis.
SENNIT_API Array take(const Array& x, const Array& indices, const SelectOptions& options = {});
SENNIT_API Array take(const Array& x, const Array& indices, const Output& out,
                      const SelectOptions& options = {});

/// Writes `values` where `take` would read. If an index repeats, its last value wins, unless
/// `reduce` combines them all.
SENNIT_API void put(const Output& x, const Array& indices, const Array& values,
                    const SelectOptions& options = {});
SENNIT_API void put(const Output& x, const Array& indices, const Expr& values,
                    const SelectOptions& options = {});

struct TakeAlongOptions {
  int axis = -1;
  IndexMode mode = IndexMode::raise;
};

/// Gathers from each line of `x` along the axis, at the indices in the same line of `indices`. The
/// two arrays have the same rank, and their other axes broadcast.
SENNIT_API Array take_along_axis(const Array& x, const Array& indices,
                                 const TakeAlongOptions& options = {});

/// What goes between Python's square brackets: a basic index, an array of integers, or a mask.
using Subscript = std::variant<std::int64_t, Slice, Ellipsis, NewAxis, Array>;

/// Python's `x[key]`, by NumPy's rules: `getitem(x, {rows, Slice{}, columns})`. The result is a
/// copy if the key holds an array, and otherwise a view.
SENNIT_API Array getitem(const Array& x, const std::vector<Subscript>& key);

/// Python's `x[key] = values`. If an index repeats, its last value wins.
SENNIT_API void setitem(const Output& x, const std::vector<Subscript>& key, const Array& values);
SENNIT_API void setitem(const Output& x, const std::vector<Subscript>& key, const Expr& values);

struct BincountOptions {
  /// Each element adds its weight instead of 1. The sums are in float64 where the device has it.
  std::optional<Array> weights = std::nullopt;
  std::int64_t minlength = 0;
};

/// How often each number from 0 to the largest occurs in a vector of integers.
SENNIT_API Array bincount(const Array& x, const BincountOptions& options = {});

struct HistogramOptions {
  /// The number of equal bins, or an array of the bins' edges in ascending order.
  std::variant<std::int64_t, Array> bins = 10;
  /// The range that equal bins cover, by default from the least element to the greatest.
  std::optional<std::pair<double, double>> range = std::nullopt;
  /// Divides by the total and by each bin's width, so that the result integrates to 1.
  bool density = false;
  /// The weights have the shape of `x`, and are added up as in `bincount`.
  std::optional<Array> weights = std::nullopt;
};

struct HistogramResult {
  Array counts;
  Array edges;
};

/// Counts the elements in each bin. A bin includes its left edge, and the last bin its right too.
SENNIT_API HistogramResult histogram(const Array& x, const HistogramOptions& options = {});

}  // namespace sennit
