// The two kinds of pass on the CPU.
#pragma once

#include "expr/program.hpp"

namespace sennit::expr::host {

void map(const Pass& pass);
void reduce(Pass& pass, Split split);

}  // namespace sennit::expr::host
