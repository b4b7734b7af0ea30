#include "cpu/instruction_set.hpp"

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/instruction_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace sennit::cpu::HWY_NAMESPACE {

InstructionSet compiled_set() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return InstructionSet::avx512;
#elif HWY_TARGET == HWY_AVX2
  return InstructionSet::avx2;
#else
  return InstructionSet::other;
#endif
}

}  // namespace sennit::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sennit::cpu {

HWY_EXPORT(compiled_set);

InstructionSet instruction_set() { return HWY_DYNAMIC_DISPATCH(compiled_set)(); }

}  // namespace sennit::cpu
#endif
