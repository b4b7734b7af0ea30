// Running one pass on any device.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr {

/// Gives a contiguous array for a pass's partial results.
using Allocate = FunctionRef<Array(const Dims& shape, DType type)>;

/// Returns the operand whose order the loops follow: a stored output, else the largest input.
int leading_operand(const Pass& pass);

/// Merges and sorts the axes. The pass keeps at least one.
void simplify(Pass& pass);

/// Simplifies the pass and runs it. If a reduction is split, `refold` combines the partial results.
void run_pass(Pass& pass, const Program& refold, const Device& device, Allocate allocate);

/// Whether each of these values on the CPU is finite and at least `least` in size, so that the
/// fallback which they guard can be skipped.
bool all_in_range(const std::byte* values, i64 count, DType type, double least);

}  // namespace sennit::expr
