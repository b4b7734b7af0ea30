#include "gpu/gpu.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "gpu/scratch_scope.hpp"

namespace sennit::gpu {
namespace {

// Recording an event costs half as much as a small launch, so this many retired buffers share one,
// unless together they are as big as `large_buffer`.
constexpr i64 owners_per_event = 32;
constexpr i64 large_buffer = 32 * MiB;

std::atomic<bool> forked = false;

thread_local std::vector<std::pair<const Gpu*, Queue>> chosen_queues;

/// This waits for the device when the thread exits. A driver that runs kernels on the CPU compiles
/// them in its own threads, and crashes if the process exits meanwhile. The object is thread-local
/// because those are destroyed before any library's static objects.
thread_local struct FinishAtExit {
  ~FinishAtExit() {
    try {
      if (driver != nullptr && !forked) driver->synchronize();
    } catch (const Error&) {  // There is no one left to tell.
    }
  }

  Driver* driver = nullptr;
} finish_at_exit;

}  // namespace

void watch_for_forks() {
  [[maybe_unused]] static const int once =
      ::pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

void check_not_forked() {
  if (!forked.load(std::memory_order_relaxed)) return;
  fail<DeviceError>(
      "CUDA and OpenCL cannot be used in a child that was forked after they started; use the CPU, "
      "fork earlier, or spawn the process instead");
}

struct Gpu::Buffer final : Storage {
  Buffer(Block memory, bool is_pooled) : block(std::move(memory)), pooled(is_pooled) {}
  ~Buffer() override { static_cast<Gpu*>(device)->retire(*this); }

  Block block;
  bool pooled;
  /// The capturing queue, if the memory belongs to its CUDA graph.
  Queue graph = nullptr;
};

Gpu::Gpu(std::unique_ptr<Driver> driver, int index)
    : DeviceState(driver->info, index),
      driver_(std::move(driver)),
      pool_(*driver_),
      kernels_(*driver_) {}

Gpu::Buffer& Gpu::buffer_of(const Array& array) {
  return static_cast<Buffer&>(ArrayAccess::storage(array));
}

std::shared_ptr<Gpu::Buffer> Gpu::make_buffer(Block block, bool pooled) {
  const Address address = driver_->address_of(block.handle);
  auto buffer = std::make_shared<Buffer>(std::move(block), pooled);
  buffer->device = this;
  buffer->handle = buffer->block.handle;
  buffer->space = address.space;
  buffer->origin = address.origin;
  return buffer;
}

std::shared_ptr<Storage> Gpu::allocate(i64 bytes) {
  if (ScratchScope::is_open() && driver().is_capturing(current_queue())) {
    const ScratchScope closed(false);
    return allocate_scratch(bytes);
  }
  check_not_capturing("allocate memory; pass an output, and run the call once beforehand");
  if (bytes > limits().max_buffer) {
    fail<MemoryError>("cannot allocate {} bytes on {}: its largest buffer is {} bytes", bytes,
                      to_string(Device(*this)), limits().max_buffer);
  }
  Block block = pool_.take(bytes);
  if (block.handle == nullptr) {
    // Retired owners may be holding memory, and synchronising releases them.
    synchronize();
    block = pool_.take(bytes);
  }
  if (block.handle == nullptr) {
    fail<MemoryError>("cannot allocate {} bytes on {}: out of memory", bytes,
                      to_string(Device(*this)));
  }
  return make_buffer(std::move(block), true);
}

std::shared_ptr<Storage> Gpu::allocate_scratch(i64 bytes) {
  const Queue queue = current_queue();
  void* handle = driver().is_capturing(queue)
                     ? driver_->allocate_in_graph(queue, round_up(bytes + 1, 512))
                     : nullptr;
  if (handle == nullptr) return allocate(bytes);
  auto buffer = make_buffer({handle, bytes, {}}, false);
  buffer->graph = queue;
  return buffer;
}

void Gpu::check_memory(void* handle, Range used) { driver().check_buffer(handle, used); }

std::shared_ptr<Storage> Gpu::adopt(void* handle, Range used) {
  return make_buffer({handle, used.size(), {}}, false);
}

void Gpu::retire(Buffer& buffer) noexcept {
  if (forked) return;
  if (buffer.graph != nullptr) {
    driver_->free_in_graph(buffer.graph, buffer.handle);
  } else if (buffer.pooled) {
    pool_.give_back(std::move(buffer.block));
  } else if (buffer.owner && !buffer.block.history.empty()) {
    const std::scoped_lock lock(retiring_);
    retired_bytes_ += buffer.block.bytes;
    ++unsealed_;
    retired_.push_back(
        {std::move(buffer.owner), buffer.block.bytes, std::move(buffer.block.history)});
  }
}

void Gpu::release_owners(bool eagerly) {
  // An owner's destructor may call back into Sennit, so it runs after the lock is released.
  std::vector<std::shared_ptr<void>> released;
  const std::scoped_lock lock(retiring_);
  if (!eagerly && unsealed_ < owners_per_event && retired_bytes_ < large_buffer) return;
  EventPtr now;
  // In a program that captures graphs, closing a loan could break a capture. So a buffer that was
  // lent to another queue waits for `synchronize`.
  const bool closes_loans = eagerly || !driver_->has_seen_capture;
  if (eagerly) unsealed_ = std::ssize(retired_);
  for (auto newest = retired_.rbegin(); unsealed_ > 0; --unsealed_, ++newest) {
    if (closes_loans || !newest->history.is_lent_to_other_queues()) newest->history.close_loans();
    newest->history.all.seal(*driver_, now);
  }
  if (eagerly && now) now->wait();
  // Most buffers finish in the order in which they were retired. One that is still in use goes to
  // the back, so that it holds up no other.
  for (std::size_t left = retired_.size(); left > 0; --left) {
    Retired& oldest = retired_.front();
    const bool passed = oldest.history.loans.empty() && oldest.history.all.have_passed(*driver_);
    if (passed) {
      retired_bytes_ -= oldest.bytes;
      released.push_back(std::move(oldest.owner));
    } else {
      retired_.push_back(std::move(oldest));
    }
    retired_.pop_front();
    if (!passed && !eagerly) break;
  }
}

void Gpu::synchronize() {
  check_not_capturing("synchronize");
  UseSet pending;
  {
    const std::scoped_lock lock(submitting_);
    pending = in_other_queues_;
  }
  pending.wait(*driver_);
  pool_.close_loans();
  driver_->synchronize();
  release_owners(true);
}

void Gpu::release_memory() {
  synchronize();
  pool_.trim(0);
}

std::optional<Queue> Gpu::chosen_queue() const {
  for (auto chosen = chosen_queues.rbegin(); chosen != chosen_queues.rend(); ++chosen) {
    if (chosen->first == this) return chosen->second;
  }
  return std::nullopt;
}

void Gpu::push_queue(Queue queue) { chosen_queues.emplace_back(this, queue); }

void Gpu::pop_queue(Queue queue) {
  const auto chosen = std::find(chosen_queues.rbegin(), chosen_queues.rend(),
                                std::pair<const Gpu*, Queue>(this, queue));
  if (chosen != chosen_queues.rend()) chosen_queues.erase(std::next(chosen).base());
}

void Gpu::submit(Operands reads, Operands writes, FunctionRef<void(Queue)> enqueue) {
  const Queue queue = current_queue();
  std::unique_lock lock(submitting_, std::defer_lock);
  // Captured work runs only when it is replayed, and the caller orders that.
  if (driver().is_capturing(queue)) {
    lock.lock();
    enqueue(queue);
    return;
  }
  const auto each = [](Operands operands, const auto& visit) {
    for (const Array* array : operands) {
      if (array != nullptr) visit(buffer_of(*array).block.history);
    }
  };
  const auto is_large_and_owned = [](const Array* array) {
    return array != nullptr && buffer_of(*array).owner &&
           buffer_of(*array).block.bytes >= large_buffer;
  };

  if (!driver_->is_real_gpu) finish_at_exit.driver = driver_.get();
  Use use{queue != nullptr ? driver_->queue_id(queue) : default_queue_id, nullptr};
  lock.lock();
  each(reads, [&](History& history) {
    if (history.last_write) history.last_write->precede(*driver_, queue, use.queue_id);
  });
  each(writes, [&](History& history) { history.all.precede(*driver_, queue, use.queue_id); });
  enqueue(queue);
  if (queue != nullptr || std::ranges::any_of(reads, is_large_and_owned) ||
      std::ranges::any_of(writes, is_large_and_owned)) {
    use.end = driver_->record(queue);
  }
  each(reads, [&](History& history) { history.all.add(use); });
  each(writes, [&](History& history) { history.add_write(use); });
  if (queue != nullptr) in_other_queues_.add(use);
  lock.unlock();
  release_owners(false);
}

void Gpu::lend(const Array& array, Queue queue) {
  if (driver().is_capturing(queue)) return;
  const u64 id = queue != nullptr ? driver_->queue_id(queue) : default_queue_id;
  const std::scoped_lock lock(submitting_);
  History& history = buffer_of(array).block.history;
  history.all.precede(*driver_, queue, id);
  history.add_loan(id, [&] { return queue != nullptr ? driver_->recorder(queue) : nullptr; });
}

void Gpu::lend_to_any_queue(const Array& array) {
  check_not_capturing("wait for an array; export it through DLPack");
  constexpr u64 any_queue_id = ~u64{0};
  UseSet pending;
  {
    const std::scoped_lock lock(submitting_);
    History& history = buffer_of(array).block.history;
    pending = history.all;
    history.add_loan(any_queue_id, [&] { return driver_->recorder(nullptr); });
  }
  pending.wait(*driver_);
}

void Gpu::check_not_capturing(std::string_view action) {
  if (driver().is_capturing(current_queue())) {
    fail<DeviceError>("while a CUDA graph is being captured, Sennit cannot {}", action);
  }
}

void Gpu::check_float64(std::string_view operation, bool needed) {
  if (needed && !info.has_float64) {
    fail<TypeError>("{}: this needs float64 arithmetic, which {} ({}) does not have", operation,
                    to_string(Device(*this)), info.description);
  }
}

}  // namespace sennit::gpu
