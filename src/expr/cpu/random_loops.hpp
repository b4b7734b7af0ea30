// SIMD loops for the Philox generators of integer_ops.h.
#pragma once

#include "expr/cpu/loops.hpp"

namespace sennit::expr::host {

/// Returns null if the operation is not a generator, or if the processor has no SIMD.
Loop random_loop_for(Op op);

}  // namespace sennit::expr::host
