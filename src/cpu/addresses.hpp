// Addresses as integers. Unlike pointers, they may be formed outside any allocation, as prefetches
// near the end of an array are.
#pragma once

#include <cstddef>

#include "cpu/host.hpp"

namespace sennit::cpu {

inline std::byte* at_address(i64 address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
i64 address_of(const T* first, i64 index = 0) {
  return reinterpret_cast<i64>(first) + index * i64{sizeof(T)};
}

/// The cache that a prefetch fills: none, L1 or L2. L2 can wait for many more lines at once than
/// L1, so it is the one for data that comes from memory.
enum class Cache : u8 { none, first, second };

template <Cache cache = Cache::second>
void prefetch_line(i64 address) {
  if (cache == Cache::none) return;
  __builtin_prefetch(at_address(address), 0, cache == Cache::first ? 3 : 2);
  // GCC deletes calls to a function that only prefetches, as having no effect.
  __asm__ volatile("");
}

inline void prefetch(i64 address, i64 bytes) {
#pragma GCC unroll 4
  for (i64 offset = 0; offset < bytes; offset += cache_line) prefetch_line(address + offset);
}

}  // namespace sennit::cpu
