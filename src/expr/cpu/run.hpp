// The two kinds of pass on the CPU.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

void map(const Pass& pass);
void reduce(Pass& pass, Split split);

/// Returns the most elements in a reduction's block, if each element's terms take this many bytes.
i64 most_terms(i64 bytes_per_element);
/// Returns this thread's memory for a block's terms and their sums, with spare cache lines.
std::byte* accumulator_memory();

}  // namespace sennit::expr::host
