// Device memory kept for reuse, since a driver's allocation and free are slow and synchronise.
#pragma once

#include <map>
#include <mutex>

#include "gpu/history.hpp"

namespace sennit::gpu {

struct Block {
  void* handle = nullptr;
  i64 bytes = 0;
  /// The next owner inherits the history, so that its first write waits for the last owner's work.
  History history;
};

class MemoryPool {
 public:
  explicit MemoryPool(Driver& driver) : driver_(driver) {}

  /// Returns a block of at least this size. If memory is short it frees the idle blocks, and the
  /// handle is null if that does not help.
  Block take(i64 bytes);
  void give_back(Block block) noexcept;
  /// Frees idle blocks, largest first, until at most `keep` bytes are left.
  void trim(i64 keep) noexcept;

  /// Makes the blocks that were lent to other libraries' queues ready for reuse.
  void close_loans();

  /// Returns the most bytes that have been in use at once since the last call.
  i64 restart_peak();

 private:
  void count_taken(i64 bytes);
  bool has_many_lent_blocks();
  void free_lent_blocks() noexcept;

  Driver& driver_;
  std::mutex mutex_;
  std::multimap<i64, Block> idle_;
  i64 idle_bytes_ = 0;
  i64 taken_bytes_ = 0;
  i64 peak_bytes_ = 0;
  /// Blocks that another library's CUDA stream may still be using. The only event that can follow
  /// such a stream would break any capture in progress, so they are set aside and settled in bulk.
  std::vector<Block> lent_;
  i64 lent_bytes_ = 0;
};

}  // namespace sennit::gpu
