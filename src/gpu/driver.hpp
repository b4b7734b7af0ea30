// What a GPU back end provides: memory, queues and a compiler. It knows nothing of array
// operations.
#pragma once

#include <atomic>
#include <bit>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "core/gemm.hpp"
#include "core/storage.hpp"

namespace sennit::gpu {

/// What planning needs to know about a device. Tests shrink it to reach rare paths on small data.
struct Limits {
  /// The threads in a group: a power of two from 32, and 256 where the device allows it.
  int threads = 256;
  /// Whether a kernel may ask for groups of up to 1,024 threads, whatever its registers.
  bool has_large_groups = false;
  i64 shared_bytes = 32 * KiB;
  /// The most bytes that a kernel's arguments may take. The default is all that OpenCL promises.
  i64 argument_bytes = KiB;
  i64 processors = 1;
  i64 max_groups = (i64{1} << 31) - 1;
  /// The largest byte offset for which kernels use 32-bit indices.
  i64 max_narrow_offset = (i64{1} << 31) - 4 * KiB;
  /// The largest single allocation.
  i64 max_buffer = 0;

  u8 log_threads() const { return static_cast<u8>(std::countr_zero(static_cast<u32>(threads))); }

  /// Cuts `groups` groups into ranges that one launch can take.
  void for_each_launch(i64 groups, FunctionRef<void(Range)> launch) const {
    for (i64 first = 0; first < groups; first += max_groups) {
      launch({first, std::min(first + max_groups, groups)});
    }
  }

  /// Cuts a grid of `outer` by `inner` groups in the same way. `launch` gets a range of each.
  void for_each_launch(i64 outer, i64 inner, FunctionRef<void(Range, Range)> launch) const {
    for_each_launch(inner, [&](Range part) {
      const i64 step = max_groups / part.size();
      for (i64 first = 0; first < outer; first += step)
        launch({first, std::min(first + step, outer)}, part);
    });
  }
};

/// A CUDA stream or an OpenCL queue; null is the device's default.
using Queue = void*;

/// An event marks a point in a queue. It has passed once all the work before it has finished.
class Event {
 public:
  virtual ~Event() = default;
  virtual bool has_passed() = 0;
  /// Blocks the calling thread until the event has passed.
  virtual void wait() = 0;
  /// Makes later work in `queue` come after this point.
  virtual void precede(Queue queue) = 0;
};
using EventPtr = std::shared_ptr<Event>;

/// The most buffers that one kernel takes.
inline constexpr std::size_t max_buffers = 32;

/// Every kernel takes some buffers, then one structure by value.
struct Launch {
  i64 groups;
  int threads;
  std::span<void* const> buffers;
  std::span<const std::byte> arguments;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(Queue queue, const Launch& launch) = 0;
};

/// Turns kernel source into a binary for one device.
class Compiler {
 public:
  virtual ~Compiler() = default;
  /// Names everything but the source that decides the binary: compiler, options, driver and device.
  virtual std::string identity() const = 0;
  /// Returns this back end's dialect.h, which defines the macros that kernels are written with.
  virtual std::string dialect() const = 0;
  virtual std::string compile(const std::string& source) = 0;
};

/// A position in device memory.
struct Location {
  void* handle;
  i64 offset;
};

/// Where a buffer lies, for the overlap test. See Storage.
struct Address {
  const void* space;
  i64 origin;
};

/// A driver controls one device. Every function may be called from any thread.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void* native_context() = 0;
  virtual Compiler& compiler() = 0;
  virtual std::unique_ptr<Kernel> load(const std::string& binary, const char* name) = 0;

  /// Returns null if the device is out of memory.
  virtual void* allocate(i64 bytes) = 0;
  virtual void free(void* handle) noexcept = 0;
  /// Allocates in the CUDA graph that the queue is capturing. Each replay allocates anew.
  virtual void* allocate_in_graph(Queue /*queue*/, i64 /*bytes*/) { return nullptr; }
  virtual void free_in_graph(Queue /*queue*/, void* /*handle*/) noexcept {}
  virtual Address address_of(void* handle) = 0;
  /// Refuses a caller's buffer that is not this device's, or that does not hold the bytes `used`.
  virtual void check_buffer(void* handle, Range used) = 0;

  /// Allocates pinned host memory, which the device can transfer at full speed. It is never freed.
  virtual std::byte* allocate_pinned(i64 bytes) = 0;
  virtual void upload(Queue queue, std::span<const std::byte> pinned, Location to) = 0;
  virtual void download(Queue queue, Location from, std::span<std::byte> pinned) = 0;
  /// Runs the driver's own copy, which benchmarks take as the bandwidth limit.
  virtual void copy(Queue queue, Location from, Location to, i64 bytes) = 0;

  /// Whether the device's maker has a BLAS installed. The first call opens it.
  virtual bool has_blas() { return false; }
  /// Runs a product in that BLAS, from within `Gpu::submit`. The workspace may be empty.
  virtual void gemm(Queue /*queue*/, const Gemm& /*gemm*/, std::span<std::byte> /*workspace*/) {}

  /// Refuses a caller's queue that cannot be used. Returns null if it is the default one.
  virtual Queue checked_queue(Queue queue) = 0;
  /// Returns a non-zero number that tells a caller's queue from all others with work pending.
  virtual u64 queue_id(Queue queue) = 0;
  virtual bool is_capturing(Queue queue) = 0;
  virtual EventPtr record(Queue queue) = 0;
  /// Returns a function that records an event after the queue's work, even if the caller has
  /// destroyed the queue by then.
  virtual std::function<EventPtr()> recorder(Queue queue) = 0;
  /// Waits for the default queue's work. A back end may wait for its other queues too.
  virtual void synchronize() = 0;

  DeviceInfo info;
  Limits limits;
  /// False for an OpenCL device that is a CPU or a simulator.
  bool is_real_gpu = true;
  /// Whether a recorder's event covers every queue, and so makes a graph capture in progress fail.
  bool recorders_break_captures = false;
  /// Whether any queue has ever been found capturing a graph.
  std::atomic<bool> has_seen_capture = false;
  /// Why the device cannot be used, or empty if it can. An unusable device keeps its number.
  std::string obstacle;
};

/// The devices of one back end, or the reason why there are none.
struct Discovery {
  std::vector<std::unique_ptr<Driver>> drivers;
  std::string failure;
};

}  // namespace sennit::gpu
