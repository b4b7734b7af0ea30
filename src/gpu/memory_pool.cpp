#include "gpu/memory_pool.hpp"

#include <algorithm>
#include <bit>

#include "sennit/error.hpp"

namespace sennit::gpu {
namespace {

// Other libraries in the process cannot ask for idle blocks, so most memory is always left to them.
constexpr i64 idle_share = 8;

i64 block_size(i64 bytes) {
  const auto eighth = static_cast<i64>(std::bit_floor(static_cast<u64>(bytes)) / 8);
  return round_up(std::max<i64>(bytes, 1), std::clamp<i64>(eighth, 512, 2 * MiB));
}

}  // namespace

Block MemoryPool::take(i64 bytes) {
  bytes = std::min(block_size(bytes), driver_.limits.max_buffer);
  {
    std::unique_lock lock(mutex_);
    const auto fit = idle_.lower_bound(bytes);
    if (fit != idle_.end() && fit->first <= bytes + bytes / 4) {
      idle_bytes_ -= fit->first;
      Block block = std::move(idle_.extract(fit).mapped());
      lock.unlock();
      block.history.close_loans();
      return block;
    }
  }
  void* handle = driver_.allocate(bytes);
  if (handle == nullptr) {
    trim(0);
    handle = driver_.allocate(bytes);
  }
  return {handle, bytes, {}};
}

void MemoryPool::give_back(Block block) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    idle_bytes_ += block.bytes;
    idle_.emplace(block.bytes, std::move(block));
  }
  trim(driver_.info.memory / idle_share);
}

void MemoryPool::trim(i64 keep) noexcept {
  std::unique_lock lock(mutex_);
  while (idle_bytes_ > keep) {
    Block block = std::move(idle_.extract(std::prev(idle_.end())).mapped());
    idle_bytes_ -= block.bytes;
    lock.unlock();
    try {
      block.history.close_loans();
      block.history.all.wait(driver_);
    } catch (const Error&) {
      // The device has failed or shut down, so nothing is running. The next call reports it.
    }
    driver_.free(block.handle);
    lock.lock();
  }
}

}  // namespace sennit::gpu
