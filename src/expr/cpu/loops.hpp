// A compiled SIMD loop for each operation. They run whatever no generated kernel does.
#pragma once

#include "expr/ops.hpp"

namespace sennit::expr::host {

/// Loops take whole multiples of this many elements. With no scalar tail, an element's result does
/// not depend on where a piece starts.
inline constexpr i64 loop_step = 16;

using Loop = void (*)(const void* a, const void* b, const void* c, void* result, i64 count);

/// Two operations in one loop, each rounded: `outer(inner(a, b), c)`, or `outer(c, inner(a, b))`.
struct Pairing {
  Op inner;
  Op outer;
  bool inner_is_second;
};

/// Returns the loop for the current instruction set. `type` is that of the first argument.
Loop loop_for(Op op, DType type);
/// Returns null unless both operations add, subtract or multiply floats.
Loop paired_loop_for(Pairing pairing, DType type);

}  // namespace sennit::expr::host
