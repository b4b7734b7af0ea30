// The instruction sets that CPU kernels are compiled for. Include before any Highway header.
#pragma once

// Instrumented kernels take minutes to compile, so AddressSanitizer's build leaves a set out.
#ifndef SENNIT_SKIPPED_TARGETS
#define SENNIT_SKIPPED_TARGETS 0
#endif

// SVE is left out because it forbids arrays of vectors, which kernels use. AVX-512's later
// extensions are left out because kernels gain nothing from them.
#define HWY_DISABLED_TARGETS                                                                     \
  ((HWY_AVX3 - 1) | SENNIT_SKIPPED_TARGETS | HWY_SSSE3 | HWY_SVE2_128 | HWY_SVE_256 | HWY_SVE2 | \
   HWY_SVE)
