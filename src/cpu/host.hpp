// The CPU as a device.
#pragma once

#include "core/integers.hpp"

namespace sennit::cpu {

inline constexpr i64 cache_line = 64;

/// The sizes that CPU plans depend on. Tests shrink them to run large-array paths on small data.
struct Limits {
  /// Copies that move more than this use streaming stores, which bypass the caches.
  i64 cache_bytes;
  /// The least work, in bytes, that is worth handing to another thread.
  i64 task_bytes = 128 * KiB;
  /// Whether expressions may run as generated machine code.
  bool generates_code = true;
};

Limits& limits();

/// Shrinks the pool of freed memory, so that this many processes on the host keep at most an eighth
/// of its memory between them.
void share_memory(int processes);

/// Work is measured in bytes read from main memory. A plain loop over arrays that are small enough
/// to be in the cache is this many times as fast, so its bytes are divided by this. Otherwise it
/// would be given a second thread, which would only slow it down.
inline constexpr i64 cached_speedup = 4;

/// Whether this many bytes outgrow the L1 and L2 caches, so that prefetching pays.
inline bool outgrows_near_caches(i64 bytes) { return bytes > limits().cache_bytes / 32; }

/// Sets IEEE rounding and subnormals for a scope. Other libraries in the process may have left the
/// thread flushing subnormals to zero.
class ExactFloats {
 public:
  ExactFloats();
  ~ExactFloats();
  ExactFloats(const ExactFloats&) = delete;
  ExactFloats& operator=(const ExactFloats&) = delete;

 private:
  u64 saved_;
};

}  // namespace sennit::cpu
