// A GPU as operations see it: memory, kernels, and ordered submission over any driver.
#pragma once

#include <deque>
#include <initializer_list>
#include <mutex>

#include "core/function_ref.hpp"
#include "gpu/kernel_cache.hpp"
#include "gpu/memory_pool.hpp"
#include "gpu/staging.hpp"

namespace sennit::gpu {

/// Throws in a child that was forked after a GPU driver had started, since the driver would hang.
void check_not_forked();
/// Arms `check_not_forked`. Call it once a driver has found a device.
void watch_for_forks();

/// The arrays that a launch reads or writes. Null entries are skipped.
using Operands = std::span<const Array* const>;

class Gpu final : public detail::DeviceState {
 public:
  Gpu(std::unique_ptr<Driver> driver, int index);

  std::shared_ptr<Storage> allocate(i64 bytes) override;
  std::shared_ptr<Storage> allocate_scratch(i64 bytes) override;
  std::shared_ptr<Storage> adopt(void* handle, Range used) override;
  void check_memory(void* handle, Range used) override;
  void synchronize() override;
  void release_memory() override;

  Driver& driver() {
    check_not_forked();
    return *driver_;
  }
  /// These three only describe the device, so a forked child may ask.
  bool is_real_gpu() const { return driver_->is_real_gpu; }
  const std::string& obstacle() const { return driver_->obstacle; }
  const Limits& limits() const { return driver_->limits; }
  KernelCache& kernels() {
    check_not_forked();
    return kernels_;
  }
  MemoryPool& pool() { return pool_; }
  StagingPool& staging() { return staging_; }

  /// Returns the queue that this thread has chosen for the device with `push_queue`, if any.
  std::optional<Queue> chosen_queue() const;
  Queue current_queue() const { return chosen_queue().value_or(nullptr); }
  void push_queue(Queue queue);
  void pop_queue(Queue queue);

  /// Runs `enqueue` on the current queue, ordered after earlier work on the operands in other
  /// queues. No other thread's work comes between its launches.
  void submit(Operands reads, Operands writes, FunctionRef<void(Queue)> enqueue);
  void submit(std::initializer_list<const Array*> reads, std::initializer_list<const Array*> writes,
              FunctionRef<void(Queue)> enqueue) {
    submit(Operands(reads.begin(), reads.size()), Operands(writes.begin(), writes.size()), enqueue);
  }

  /// Lets other code use the array in `queue`, after the work on it so far. See `hand_over`.
  void lend(const Array& array, Queue queue);
  /// Like `lend`, for a CUDA stream that is not known. It waits for the work on the array.
  void lend_to_any_queue(const Array& array);
  /// Throws if a CUDA graph is being captured. `action` names what cannot be part of the graph.
  void check_not_capturing(std::string_view action);
  void check_float64(std::string_view operation, bool needed);

 private:
  struct Buffer;

  /// The owner of a wrapped buffer that no array uses any more. It is kept until the device has
  /// finished with the buffer.
  struct Retired {
    std::shared_ptr<void> owner;
    i64 bytes;
    History history;
  };

  static Buffer& buffer_of(const Array& array);
  std::shared_ptr<Buffer> make_buffer(Block block, bool pooled);
  void retire(Buffer& buffer) noexcept;
  void release_owners(bool eagerly);

  std::unique_ptr<Driver> driver_;
  MemoryPool pool_;
  KernelCache kernels_;
  StagingPool staging_;

  /// Guards the queues' order, the live buffers' histories and `in_other_queues_`.
  std::mutex submitting_;
  UseSet in_other_queues_;

  std::mutex retiring_;
  std::deque<Retired> retired_;
  i64 retired_bytes_ = 0;
  /// This many of the newest retired buffers may still lack an event that marks the end of their
  /// use.
  i64 unsealed_ = 0;
};

inline Gpu& gpu_of(const Device& device) { return static_cast<Gpu&>(device.state()); }
inline Gpu& gpu_of(const Array& array) { return gpu_of(array.device()); }

template <class Arguments>
std::span<const std::byte> argument_bytes(const Arguments& arguments) {
  static_assert(sizeof(Arguments) <= 1000, "OpenCL promises 1 KiB for all of a kernel's arguments");
  return std::as_bytes(std::span(&arguments, 1));
}

}  // namespace sennit::gpu
