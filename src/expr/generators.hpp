// Random values as expressions. Each depends only on a seed, a stream and its row-major position.
#pragma once

#include "core/integers.hpp"
#include "sennit/expr.hpp"

namespace sennit::expr {

/// One of the independent sequences that a seed gives.
struct RandomStream {
  Expr seed = 0;
  u64 number = 0;

  RandomStream next() const { return {seed, number + 1}; }
};

/// Throws unless random reals can be drawn in this type.
void check_random_type(DType type);

/// Returns 64 random bits for each element.
Expr random_words(const Dims& shape, const RandomStream& stream);
/// Returns uniform values in [0, 1), in steps that `type` holds exactly, as its working type.
Expr random_fractions(const Dims& shape, const RandomStream& stream, DType type);
/// Returns exponentially distributed values with mean 1, as the working type of `type`.
Expr random_exponentials(const Dims& shape, const RandomStream& stream, DType type);
/// Returns standard normal values, as the working type of `type`. It uses the next stream too.
Expr random_normals(const Dims& shape, const RandomStream& stream, DType type);
/// These are faster forms of `random_fractions` and `random_normals`, which give different numbers.
/// Except in float64, each element takes only a quarter of a Philox block.
Expr quick_fractions(const Dims& shape, const RandomStream& stream, DType type);
Expr quick_normals(const Dims& shape, const RandomStream& stream, DType type);

/// Rounds drawn values to `type`, and gives the expression its shape and device.
Expr as_drawn(const Expr& values, const Dims& shape, DType type, const Device& device);

}  // namespace sennit::expr
