// Device memory kept for reuse, since a driver's allocation and free are slow and synchronise.
#pragma once

#include <map>
#include <mutex>

#include "gpu/history.hpp"

namespace sennit::gpu {

struct Block {
  void* handle = nullptr;
  i64 bytes = 0;
  /// Inherited by the next owner, whose first write therefore comes after the last one's work.
  History history;
};

class MemoryPool {
 public:
  explicit MemoryPool(Driver& driver) : driver_(driver) {}

  /// Frees the idle blocks before it gives up. The handle is null if that does not help.
  Block take(i64 bytes);
  void give_back(Block block) noexcept;
  /// Frees idle blocks, largest first, until at most `keep` bytes are left.
  void trim(i64 keep) noexcept;

 private:
  Driver& driver_;
  std::mutex mutex_;
  std::multimap<i64, Block> idle_;
  i64 idle_bytes_ = 0;
};

}  // namespace sennit::gpu
