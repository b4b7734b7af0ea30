// Pinned host buffers, through which data crosses to and from a device.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/driver.hpp"

namespace sennit::gpu {

/// A ring of buffers, so that the host packs one while the link moves the others.
struct Staging {
  static constexpr i64 buffer_bytes = 16 * MiB;
  static constexpr int depth = 3;

  struct Buffer {
    std::byte* data = nullptr;
    /// The end of the transfer that last used the buffer.
    EventPtr busy_until;
  };

  /// Returns the least recently used buffer, after waiting until it is idle.
  Buffer& next(Driver& driver) {
    Buffer& buffer = buffers[turn++ % depth];
    if (buffer.data == nullptr) buffer.data = driver.allocate_pinned(buffer_bytes);
    if (buffer.busy_until) buffer.busy_until->wait();
    return buffer;
  }

  std::array<Buffer, depth> buffers;
  std::size_t turn = 0;
};

/// Lends each transfer a ring of its own, so that one that waits holds up no other thread.
class StagingPool {
 public:
  std::shared_ptr<Staging> borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Staging>());
    Staging* staging = idle_.back().release();
    idle_.pop_back();
    return {staging, [this](Staging* returned) {
              const std::scoped_lock relock(mutex_);
              idle_.emplace_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Staging>> idle_;
};

}  // namespace sennit::gpu
