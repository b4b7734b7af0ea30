#include "expr/generators.hpp"

#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/lazy.hpp"
#include "sennit/limits.hpp"
#include "sennit/maths.hpp"
#include "sennit/random.hpp"

namespace sennit {
namespace expr {
namespace {

Expr places_in(const Dims& shape) {
  check_shape("random", shape, 1);
  return positions(shape, row_major_strides(shape));
}

Expr draw_at(Op op, const Expr& places, const RandomStream& stream) {
  if (!is_integer(stream.seed.dtype()) || stream.seed.ndim() > 0)
    fail<TypeError>("random: the seed must be one integer, not {} of shape {}",
                    to_string(stream.seed.dtype()), to_string(stream.seed.shape()));
  const auto word = [](const Expr& value) { return astype(value, DType::uint64); };
  return apply("random", op, DType::uint64, {word(places), word(stream.number), word(stream.seed)});
}

/// Returns the cosine of an int32 angle, in which 2^32 is a whole turn. That equals the sine of a
/// quarter turn minus |angle|, so a short polynomial gives it with no range reduction.
Expr cosine_of_turn(const Expr& angle) {
  // A least-squares fit to sin(pi x / 2) / x on [-1, 1], highest power first. It is within 1e-8.
  constexpr std::array coefficients{0.0001516751178, -0.004674150669, 0.0796899226, -0.6459637604,
                                    1.57079632};
  const Expr x = astype((1 << 30) - abs(angle), DType::float32) * 0x1p-30;
  Expr ratio = coefficients[0];
  for (const double coefficient : std::span(coefficients).subspan(1))
    ratio = ratio * (x * x) + coefficient;
  return x * ratio;
}

}  // namespace

void check_random_type(DType type) {
  if (kind_of(type) != Kind::real || size_of(type) < 2) {
    fail<TypeError>("random: the type must be float16, bfloat16, float32 or float64, not {}",
                    to_string(type));
  }
}

Expr random_words(const Dims& shape, const RandomStream& stream) {
  return draw_at(Op::random_bits, places_in(shape), stream);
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

// This is the Box-Muller transform.
Expr random_normals(const Dims& shape, const RandomStream& stream, DType type) {
  const Expr radius = sqrt(2 * random_exponentials(shape, stream, type));
  const Expr turns = random_fractions(shape, stream.next(), working_type(type));
  return radius * cos(2 * std::numbers::pi * turns);
}

Expr quick_fractions(const Dims& shape, const RandomStream& stream, DType type) {
  check_random_type(type);
  if (type == DType::float64) return random_fractions(shape, stream, type);
  const int precision = 1 - std::ilogb(finfo(type).eps);
  const Expr word = astype(draw_at(Op::random_word, places_in(shape), stream), DType::uint32);
  return astype(word >> (32 - precision), DType::float32) * std::ldexp(1, -precision);
}

// Two adjacent elements take the cosine and the sine of one Box-Muller point.
Expr quick_normals(const Dims& shape, const RandomStream& stream, DType type) {
  check_random_type(type);
  if (type == DType::float64) return random_normals(shape, stream, type);
  const Expr places = places_in(shape);
  const Expr pair = draw_at(Op::random_pair, places, stream);
  const Expr word = astype(pair, DType::uint32);
  // Half a step is added, so that the logarithm is finite.
  const Expr radius =
      sqrt(-2 * log(astype(astype(pair >> 32, DType::uint32), DType::float32) * 0x1p-32 + 0x1p-33));
  const Expr angle =
      reinterpreted(word - (astype(places, DType::uint32) & 1) * (1U << 30), DType::int32);
  return radius * cosine_of_turn(angle);
}

Expr as_drawn(const Expr& values, const Dims& shape, DType type, const Device& device) {
  Value value = spread(astype(values, type), shape).value();
  value.device = device;
  return make(std::move(value));
}

}  // namespace expr

Expr lazy::uniform(const Dims& shape, const Expr& seed, DType type, const Device& device) {
  return expr::as_drawn(expr::random_fractions(shape, {seed, 0}, type), shape, type, device);
}

Expr lazy::normal(const Dims& shape, const Expr& seed, DType type, const Device& device) {
  return expr::as_drawn(expr::random_normals(shape, {seed, 1}, type), shape, type, device);
}

Array random::uniform(const Dims& shape, u64 seed, DType type, const Device& device) {
  return lazy::uniform(shape, seed, type, device);
}

Array random::normal(const Dims& shape, u64 seed, DType type, const Device& device) {
  return lazy::normal(shape, seed, type, device);
}

}  // namespace sennit
