// Rolling and tiling arrays, and taking their triangles and differences.
#pragma once

#include "sennit/reductions.hpp"

namespace sennit {

struct RollOptions {
  /// By default the array rolls as though it were flat.
  Axes axis = {};
};

/// Moves the elements toward higher indices, and around the end. `shift` has an entry for each
/// given axis, or a single one for all: `roll(x, {1, -2}, {.axis = {0, 1}})`.
SENNIT_API Array roll(const Array& x, const Dims& shift, const RollOptions& options = {});

/// Repeats the whole array along each axis. The shorter of its shape and `repetitions` is taken to
/// start with ones.
SENNIT_API Array tile(const Array& x, const Dims& repetitions);

struct TriangleOptions {
  /// The last diagonal that is kept. Those above the main one are positive.
  std::int64_t k = 0;
};

/// The lower or the upper triangle of each matrix in the last two axes, and zeros elsewhere.
SENNIT_API Expr tril(const Expr& x, const TriangleOptions& options = {});
SENNIT_API Expr triu(const Expr& x, const TriangleOptions& options = {});

struct DiffOptions {
  /// How many times the difference is taken.
  std::int64_t n = 1;
  int axis = -1;
};

/// The differences `x[i + 1] - x[i]` along an axis. For bools, it gives whether the two differ.
SENNIT_API Expr diff(const Expr& x, const DiffOptions& options = {});

}  // namespace sennit
