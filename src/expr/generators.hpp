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
/// Other numbers of those two kinds. But for float64, they take a quarter of a Philox block each.
Expr quick_fractions(const Dims& shape, const RandomStream& stream, DType type);
Expr quick_normals(const Dims& shape, const RandomStream& stream, DType type);

/// Values in a type's working type, as an array of that type on the device would hold them.
Expr as_drawn(const Expr& values, const Dims& shape, DType type, const Device& device);

}  // namespace sennit::expr
