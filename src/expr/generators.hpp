// Random values as expressions. Each depends only on a seed, a stream and its row-major position.
#pragma once

#include "core/integers.hpp"
#include "sennit/expr.hpp"

namespace sennit::expr {

/// One of the independent sequences that a seed gives.
struct RandomStream {
  u64 seed;
  u64 number;

  RandomStream next() const { return {seed, number + 1}; }
};

/// Refuses a type that random reals cannot have.
void check_random_type(DType type);

/// 64 random bits for each element.
Expr random_words(const Dims& shape, const RandomStream& stream);
/// In [0, 1), in steps that `type` holds exactly, and in its working type.
Expr random_fractions(const Dims& shape, const RandomStream& stream, DType type);
/// With mean 1, in the type's working type.
Expr random_exponentials(const Dims& shape, const RandomStream& stream, DType type);
/// With mean 0 and variance 1, in the type's working type. It uses the next stream too.
Expr random_normals(const Dims& shape, const RandomStream& stream, DType type);

}  // namespace sennit::expr
