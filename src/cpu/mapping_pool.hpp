// A pool of memory mappings for large arrays. Fresh pages cost more to fault in than to copy into,
// so some freed ones are kept.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/integers.hpp"

namespace sennit::cpu {

inline constexpr i64 huge_page = 2 * MiB;

/// A range that is aligned to huge pages. It has huge pages if the system grants them.
struct Mapping {
  std::byte* start = nullptr;
  i64 bytes = 0;
};

/// If the pool's lock is taken, callers bypass the pool rather than wait. So a child that was
/// forked while the lock was held cannot hang.
class MappingPool {
 public:
  explicit MappingPool(i64 capacity) : capacity_(capacity) { idle_.reserve(most_idle + 1); }

  /// Returns a mapping of at least this size. Its start is null if the system has no more memory.
  Mapping take(i64 bytes);
  void give_back(Mapping mapping);
  void clear();
  /// Lowers the number of idle bytes that the pool may keep. Any excess is unmapped when the next
  /// mapping is given back.
  void limit_capacity(i64 bytes) { capacity_ = std::min(capacity_.load(), bytes); }

 private:
  static constexpr std::size_t most_idle = 16;

  std::atomic<i64> capacity_;
  std::mutex mutex_;
  /// The freed mappings, oldest first.
  std::vector<Mapping> idle_;
};

}  // namespace sennit::cpu
