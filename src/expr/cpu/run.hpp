// The two kinds of pass on the CPU.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

void map(const Pass& pass);
void reduce(Pass& pass, Split split);

/// The most elements whose terms are folded at once, if each element's take this many bytes.
i64 most_terms(i64 bytes_per_element);
/// This thread's room for a block's terms and for what they are added to, with spare lines.
std::byte* accumulator_memory();

}  // namespace sennit::expr::host
