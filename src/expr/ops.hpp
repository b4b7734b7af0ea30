// The operations that back ends run, each defined once. The CPU compiles these expressions, and a
// kernel gets their text.
//
// `a`, `b` and `c` have the type T, whose unsigned twin is U; IS_SIGNED and WIDTH describe it.
// Tests give an int32, and so does the condition of `select`, its `c`.
#pragma once

#include "core/types.hpp"

// clang-format off
// BOTH(name, for floats, for integers), FLOAT(name, expression), INTEGER(name, expression)
#define SENNIT_OPS(BOTH, FLOAT, INTEGER)                                                          \
  BOTH(less, a < b, a < b)                                                                        \
  BOTH(less_equal, a <= b, a <= b)                                                                \
  BOTH(equal, a == b, a == b)                                                                     \
  BOTH(not_equal, a != b, a != b)                                                                 \
  BOTH(select, c != 0 ? a : b, c != 0 ? a : b)                                                    \
  BOTH(add, a + b, (U)a + (U)b)                                                                   \
  BOTH(subtract, a - b, (U)a - (U)b)                                                              \
  BOTH(multiply, a * b, (U)a * (U)b)                                                              \
  BOTH(negative, -a, 0 - (U)a)                                                                    \
  BOTH(abs, fabs(a), IS_SIGNED && (U)a >> (WIDTH - 1) != 0 ? 0 - (U)a : (U)a)                     \
  BOTH(minimum, ((a < b) | (a != a)) ? a : b, a < b ? a : b)                                      \
  BOTH(maximum, ((a > b) | (a != a)) ? a : b, a > b ? a : b)                                      \
  /* For integers, both round toward zero. */                                                     \
  BOTH(divide, a / b, b == 0 ? 0 : IS_SIGNED && b == (T)-1 ? 0 - (U)a : (U)(a / b))               \
  BOTH(modulo, fmod(a, b), b == 0 || (IS_SIGNED && b == (T)-1) ? 0 : a % b)                       \
  BOTH(pow, pow(a, b), power_bits((u64)a, (U)b))                                                  \
  INTEGER(bit_and, a & b)                                                                         \
  INTEGER(bit_or, a | b)                                                                          \
  INTEGER(bit_xor, a ^ b)                                                                         \
  INTEGER(shift_left, (U)b < WIDTH ? (U)a << b : 0)                                               \
  INTEGER(shift_right, (U)b < WIDTH ? a >> b : IS_SIGNED ? a >> (WIDTH - 1) : 0)                  \
  INTEGER(random_bits, philox((u64)a, (u64)b, (u64)c))                                            \
  INTEGER(random_pair, philox_pair((u64)a, (u64)b, (u64)c))                                       \
  INTEGER(random_word, philox_word((u64)a, (u64)b, (u64)c))                                       \
  FLOAT(acos, acos(a)) FLOAT(acosh, acosh(a)) FLOAT(asin, asin(a)) FLOAT(asinh, asinh(a))         \
  FLOAT(atan, atan(a)) FLOAT(atan2, atan2(a, b)) FLOAT(atanh, atanh(a)) FLOAT(ceil, ceil(a))      \
  FLOAT(copysign, copysign(a, b)) FLOAT(cos, cos(a)) FLOAT(cosh, cosh(a)) FLOAT(erf, erf(a))      \
  FLOAT(exp, exp(a)) FLOAT(expm1, expm1(a)) FLOAT(floor, floor(a)) FLOAT(hypot, hypot(a, b))      \
  FLOAT(log, log(a)) FLOAT(log10, log10(a)) FLOAT(log1p, log1p(a)) FLOAT(log2, log2(a))           \
  FLOAT(round, rint(a)) FLOAT(sin, sin(a)) FLOAT(sinh, sinh(a)) FLOAT(sqrt, sqrt(a))              \
  FLOAT(tan, tan(a)) FLOAT(tanh, tanh(a)) FLOAT(trunc, trunc(a))
// clang-format on

namespace sennit::expr {

enum class Op : u8 {
  /// Reads an element of an operand, or one part of a complex element.
  load,
  /// Reads like `load`, but further on by the number of bytes in its argument.
  gather,
  /// Gives the offset at which an operand would be read. The operand has strides but no memory.
  position,
  scalar,
  convert,
  /// Gives its argument's bits as another type.
  reinterpret,
  /// Reduces its argument along a whole row, in a program that keeps its rows on chip. The
  /// instruction's `part` is the reducing operation.
  row_fold,
#define SENNIT_NAME(name, ...) name,
  SENNIT_OPS(SENNIT_NAME, SENNIT_NAME, SENNIT_NAME)
#undef SENNIT_NAME
};

constexpr bool is_test(Op op) { return op >= Op::less && op <= Op::not_equal; }
constexpr bool uses_operand(Op op) { return op <= Op::position; }

/// Whether an operation is computed by a series or a loop, rather than by an instruction or two.
constexpr bool is_slow(Op op) {
  const bool is_simple = op == Op::ceil || op == Op::copysign || op == Op::floor ||
                         op == Op::round || op == Op::sqrt || op == Op::trunc;
  return op == Op::modulo || op == Op::pow || (op >= Op::random_bits && !is_simple);
}

/// Estimates the time of an operation on one element, in additions.
constexpr int cost_of(Op op) {
  return op == Op::scalar ? 0 : uses_operand(op) ? 2 : is_slow(op) ? 12 : 1;
}

/// The type in which a type's values, or their parts, are computed.
constexpr DType working_type(DType type) {
  if (size_of(type) >= 4) return part_of(type);
  return is_floating(type) ? DType::float32 : DType::int32;
}

}  // namespace sennit::expr
