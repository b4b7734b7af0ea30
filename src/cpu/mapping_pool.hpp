// The memory of large arrays. Fresh pages cost more to fault in than to copy into, so some of those
// that were freed are kept.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/integers.hpp"

namespace sennit::cpu {

inline constexpr i64 huge_page = 2 * MiB;

/// Whole, aligned huge pages, where the system grants those.
struct Mapping {
  std::byte* start = nullptr;
  i64 bytes = 0;
};

/// It is skipped rather than waited for, so a fork cannot leave it locked against the child.
class MappingPool {
 public:
  explicit MappingPool(i64 capacity) : capacity_(capacity) { idle_.reserve(most_idle + 1); }

  /// The start is null if the system has no more memory.
  Mapping take(i64 bytes);
  void give_back(Mapping mapping);
  void clear();
  /// Takes effect when the next mapping is given back.
  void limit_capacity(i64 bytes) { capacity_ = std::min(capacity_.load(), bytes); }

 private:
  static constexpr std::size_t most_idle = 16;

  std::atomic<i64> capacity_;
  std::mutex mutex_;
  /// The oldest is first.
  std::vector<Mapping> idle_;
};

}  // namespace sennit::cpu
