// The two kinds of pass on the CPU.
#pragma once

#include "cpu/host.hpp"
#include "expr/program.hpp"

namespace sennit::expr::host {

void map(const Pass& pass);
void reduce(Pass& pass, Split split);

/// A pass of fewer elements takes less time to run as it is than to rewrite in a faster form. The
/// limit follows the threads' own, which tests lower.
inline i64 least_rewritten_elements() { return cpu::limits().task_bytes / 4; }

/// Returns the most elements in a reduction's block, if each element's terms take this many bytes.
i64 most_terms(i64 bytes_per_element);
/// Returns this thread's memory for a block's terms and their sums, with spare cache lines.
std::byte* accumulator_memory();

}  // namespace sennit::expr::host
