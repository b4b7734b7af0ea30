// The oracle: conversion and copying written the slow, obvious way, sharing no code with the
// library.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "core/settings.hpp"
#include "core/storage.hpp"
#include "sennit/sennit.hpp"

namespace sennit::testing {

using Random = std::mt19937_64;

/// SENNIT_TEST_SEED gives every random test other cases.
inline Random seeded(u64 seed) {
  return Random(seed + 100 * std::strtoull(setting("SENNIT_TEST_SEED").c_str(), nullptr, 10));
}

inline i64 between(Random& random, i64 low, i64 high) {
  return low + static_cast<i64>(random() % static_cast<u64>(high - low + 1));
}
inline bool chance(Random& random, int percent) { return between(random, 0, 99) < percent; }

/// Holds every value of every type exactly.
using Exact = std::complex<long double>;

Exact read_exact(DType type, const std::byte* element);
void write_exact(DType type, Exact value, std::byte* element);

/// On the CPU. `src` sits at `before` in `out`, and is padded by `options` or cropped.
void reference_copy(const Array& src, const Array& out, const Dims& before,
                    const PadOptions& options);

/// Bytes of any value.
Array random_bytes(Random& random, i64 count);
/// Every value of a 1- or 2-byte type. For the others: the values at and next to every rounding
/// boundary and range limit of the narrower types, the special values, and random ones.
Array telling_values(DType type);

/// Compares two contiguous arrays on any devices byte by byte.
::testing::AssertionResult same_bytes(const Array& actual, const Array& expected);

/// A view's layout in a buffer of bytes, which has guard bytes around it.
struct Layout {
  DType type;
  Dims shape;
  Dims strides;
  i64 offset;
  i64 buffer_bytes;

  Array over(const Array& buffer) const { return restride(buffer, type, shape, strides, offset); }
};

/// Permuted, stepped, reversed and offset at random. `plain` is the chance, in percent, of leaving
/// each of those out.
Layout random_layout(Random& random, DType type, const Dims& shape, int plain);
Dims random_shape(Random& random, int rank, i64 most_elements);

/// Runs `operation(src, out)` on `src_device` and `out_device`, and the reference on the CPU, on
/// random bytes. The output's whole buffer must match.
::testing::AssertionResult matches_reference(
    Random& random, const Layout& src, const Device& src_device, const Layout& out,
    const Device& out_device, const Dims& before, const PadOptions& options,
    const std::function<void(const Array&, const Array&)>& operation);

}  // namespace sennit::testing
