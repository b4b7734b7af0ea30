// Random arrays, whose elements are functions of a seed and their positions.
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/random.hpp"

namespace sennit {
namespace {

using namespace expr;

/// The bits of a float type's significand.
int precision_of(std::string_view name, DType type) {
  switch (type) {
    case DType::float64: return 53;
    case DType::float32: return 24;
    case DType::float16: return 11;
    case DType::bfloat16: return 8;
    default:
      fail<TypeError>("{}: the type must be float16, bfloat16, float32 or float64, not {}", name,
                      to_string(type));
  }
}

/// In [0, 1), in steps that `type` holds exactly.
Expr fractions(const Dims& shape, u64 seed, u64 stream, DType type) {
  check_shape("random", shape, size_of(type));
  const int precision = precision_of("random", type);
  const Expr counter = astype(positions(shape, row_major_strides(shape)), DType::uint64);
  const Expr bits = apply("random", Op::random_bits, DType::uint64,
                          {counter, astype(stream, DType::uint64), astype(seed, DType::uint64)});
  return astype(bits >> (64 - precision), working_type(type)) * std::ldexp(1, -precision);
}

}  // namespace

Array random::uniform(const Dims& shape, u64 seed, DType type, const Device& device) {
  const Expr values = fractions(shape, seed, 0, type);
  return copy(values, empty(shape, type, device));
}

// The Box-Muller transform.
Array random::normal(const Dims& shape, u64 seed, DType type, const Device& device) {
  precision_of("random", type);
  const Expr radius = sqrt(-2 * log(1 - fractions(shape, seed, 1, working_type(type))));
  const Expr angle = 2 * std::numbers::pi * fractions(shape, seed, 2, working_type(type));
  return copy(radius * cos(angle), empty(shape, type, device));
}

}  // namespace sennit
