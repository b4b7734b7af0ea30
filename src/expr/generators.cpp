#include "expr/generators.hpp"

#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/limits.hpp"
#include "sennit/maths.hpp"
#include "sennit/random.hpp"

namespace sennit {
namespace expr {

void check_random_type(DType type) {
  if (kind_of(type) != Kind::real || size_of(type) < 2) {
    fail<TypeError>("random: the type must be float16, bfloat16, float32 or float64, not {}",
                    to_string(type));
  }
}

Expr random_words(const Dims& shape, const RandomStream& stream) {
  check_shape("random", shape, 1);
  const auto word = [](const Expr& value) { return astype(value, DType::uint64); };
  return apply(
      "random", Op::random_bits, DType::uint64,
      {word(positions(shape, row_major_strides(shape))), word(stream.number), word(stream.seed)});
}

Expr random_fractions(const Dims& shape, const RandomStream& stream, DType type) {
  check_random_type(type);
  const int precision = 1 - std::ilogb(finfo(type).eps);
  return astype(random_words(shape, stream) >> (64 - precision), working_type(type)) *
         std::ldexp(1, -precision);
}

Expr random_exponentials(const Dims& shape, const RandomStream& stream, DType type) {
  check_random_type(type);
  return -log(1 - random_fractions(shape, stream, working_type(type)));
}

// The Box-Muller transform.
Expr random_normals(const Dims& shape, const RandomStream& stream, DType type) {
  const Expr radius = sqrt(2 * random_exponentials(shape, stream, type));
  const Expr turns = random_fractions(shape, stream.next(), working_type(type));
  return radius * cos(2 * std::numbers::pi * turns);
}

}  // namespace expr

Array random::uniform(const Dims& shape, u64 seed, DType type, const Device& device) {
  const Expr values = expr::random_fractions(shape, {seed, 0}, type);
  return copy(values, empty(shape, type, device));
}

Array random::normal(const Dims& shape, u64 seed, DType type, const Device& device) {
  const Expr values = expr::random_normals(shape, {seed, 1}, type);
  return copy(values, empty(shape, type, device));
}

}  // namespace sennit
