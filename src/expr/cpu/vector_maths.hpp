// SIMD loops for the slow functions of floats.
#pragma once

#include "expr/cpu/loops.hpp"

namespace sennit::expr::host {

/// `type` must be a floating type. Returns null if the function has only a scalar form on this
/// system.
Loop vector_maths_loop_for(Op op, DType type);

}  // namespace sennit::expr::host
