// Which instructions the CPU's code may use.
#pragma once

#include "core/integers.hpp"

namespace sennit::cpu {

enum class InstructionSet : u8 { other, avx2, avx512 };

/// Returns the set that Highway dispatches to, which tests and benchmarks can restrict.
InstructionSet instruction_set();

}  // namespace sennit::cpu
