// The SIMD loops that programs are run with on the CPU.
#pragma once

#include "expr/ops.hpp"

namespace sennit::expr {

/// Loops take whole multiples of this many elements. With no scalar tail, an element's result does
/// not depend on where a block starts.
inline constexpr i64 loop_step = 16;

/// The result may be the same range as an argument.
using Loop = void (*)(const void* a, const void* b, const void* c, void* result, i64 count);
/// Folds any number of values but 0 into `result`, in an order that their number alone decides.
using Fold = void (*)(const void* values, i64 count, void* result);

/// Two operations in one loop, each rounded: `outer(inner(a, b), c)`, or `outer(c, inner(a, b))`.
struct Pairing {
  Op inner;
  Op outer;
  bool inner_is_second;
};

/// For the current instruction set. `type` is that of the first argument.
Loop loop_for(Op op, DType type);
Fold fold_for(Op op, DType type);
/// Null unless both operations add, subtract or multiply floats.
Loop paired_loop_for(Pairing pairing, DType type);

}  // namespace sennit::expr
