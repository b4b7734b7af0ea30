#include "gpu/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sennit/error.hpp"

namespace sennit::gpu {
namespace {

// Idle and lent blocks are kept to these fractions (1 / n) of the device's memory, since other
// libraries in the process cannot ask for them.
constexpr i64 idle_share = 8;
constexpr i64 lent_share = 32;
constexpr i64 most_lent_blocks = 1024;

/// Rounds a request up to a size class, so that requests of similar sizes can reuse one block.
i64 block_size(i64 bytes) {
  const auto eighth = static_cast<i64>(std::bit_floor(static_cast<u64>(bytes)) / 8);
  return round_up(std::max<i64>(bytes, 1), std::clamp<i64>(eighth, 512, 2 * MiB));
}

}  // namespace

Block MemoryPool::take(i64 bytes) {
  bytes = std::min(block_size(bytes), driver_.limits.max_buffer);
  // Reusing lent blocks is much faster than freeing them, but it records an event that would break
  // a graph capture. So a program that has captured graphs frees them instead.
  if (has_many_lent_blocks()) driver_.has_seen_capture ? free_lent_blocks() : close_loans();
  {
    std::unique_lock lock(mutex_);
    const auto fit = idle_.lower_bound(bytes);
    if (fit != idle_.end() && fit->first <= bytes + bytes / 4) {
      idle_bytes_ -= fit->first;
      Block block = std::move(idle_.extract(fit).mapped());
      count_taken(block.bytes);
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
  const std::scoped_lock lock(mutex_);
  if (handle != nullptr) count_taken(bytes);
  return {handle, bytes, {}};
}

void MemoryPool::count_taken(i64 bytes) {
  taken_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, taken_bytes_);
}

i64 MemoryPool::restart_peak() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(peak_bytes_, taken_bytes_);
}

void MemoryPool::give_back(Block block) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    taken_bytes_ -= block.bytes;
    if (driver_.recorders_break_captures && block.history.is_lent_to_other_queues()) {
      lent_bytes_ += block.bytes;
      lent_.push_back(std::move(block));
    } else {
      idle_bytes_ += block.bytes;
      idle_.emplace(block.bytes, std::move(block));
    }
  }
  trim(driver_.info.memory / idle_share);
}

bool MemoryPool::has_many_lent_blocks() {
  const std::scoped_lock lock(mutex_);
  return lent_bytes_ > driver_.info.memory / lent_share || std::ssize(lent_) > most_lent_blocks;
}

void MemoryPool::close_loans() {
  const std::scoped_lock lock(mutex_);
  for (; !lent_.empty(); lent_.pop_back()) {
    Block& block = lent_.back();
    block.history.close_loans();
    lent_bytes_ -= block.bytes;
    idle_bytes_ += block.bytes;
    idle_.emplace(block.bytes, std::move(block));
  }
}

// The driver itself keeps freed memory until the work on it has passed.
void MemoryPool::free_lent_blocks() noexcept {
  std::unique_lock lock(mutex_);
  const std::vector<Block> blocks = std::exchange(lent_, {});
  lent_bytes_ = 0;
  lock.unlock();
  for (const Block& block : blocks) driver_.free(block.handle);
}

void MemoryPool::trim(i64 keep) noexcept {
  std::unique_lock lock(mutex_);
  if (lent_bytes_ > keep) {
    lock.unlock();
    free_lent_blocks();
    lock.lock();
  }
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
