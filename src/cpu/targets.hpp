// The instruction sets that CPU kernels are compiled for. Include before any Highway header.
#pragma once

// Kernels keep vectors in arrays, which SVE forbids, and gain nothing from AVX-512's later parts.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE2_128 | HWY_SVE_256 | HWY_SVE2 | HWY_SVE)
