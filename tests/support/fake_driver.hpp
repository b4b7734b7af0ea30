// A driver that runs nothing and writes down what it is asked, for testing what lies above drivers.
#pragma once

#include <map>

#include "gpu/gpu.hpp"
#include "sennit/sennit.hpp"

namespace sennit::testing {

class FakeDriver final : public gpu::Driver, gpu::Compiler {
 public:
  explicit FakeDriver(bool has_float64 = true) {
    info = {Backend::cuda, "fake", 64 * MiB, has_float64};
    limits.max_buffer = info.memory;
    limits.processors = 132;
    limits.shared_bytes = 48 * KiB;
  }

  /// Such as "launch 1" and "2 after 1", in which numbers are queues.
  std::vector<std::string> calls;
  std::vector<std::string> sources;
  std::map<void*, i64> buffers;
  bool events_pass = false;
  bool capturing = false;
  int recorder_calls = 0;

  static std::string name_of(gpu::Queue queue) {
    return std::to_string(reinterpret_cast<i64>(queue));
  }

  void* native_context() override { return nullptr; }
  gpu::Compiler& compiler() override { return *this; }
  std::unique_ptr<gpu::Kernel> load(const std::string& binary, const char* /*name*/) override {
    sources.push_back(binary);
    return std::make_unique<Kernel>(*this);
  }

  void* allocate(i64 bytes) override {
    i64 used = bytes;
    for (const auto& [handle, size] : buffers) used += size;
    if (used > info.memory) return nullptr;
    next_address_ += GiB;
    return buffers.emplace(reinterpret_cast<void*>(next_address_), bytes)
        .first->first;  // NOLINT(performance-no-int-to-ptr)
  }
  void free(void* handle) noexcept override { buffers.erase(handle); }
  void* allocate_in_graph(gpu::Queue queue, i64 bytes) override {
    calls.push_back("allocate in " + name_of(queue));
    return allocate(bytes);
  }
  void free_in_graph(gpu::Queue queue, void* handle) noexcept override {
    calls.push_back("free in " + name_of(queue));
    free(handle);
  }
  gpu::Address address_of(void* handle) override { return {this, reinterpret_cast<i64>(handle)}; }
  void check_buffer(void* /*handle*/, Range /*used*/) override {}

  std::byte* allocate_pinned(i64 bytes) override { return pinned_.emplace_back(bytes).data(); }
  void upload(gpu::Queue /*queue*/, std::span<const std::byte> pinned, gpu::Location to) override {
    if (to.offset == 0) uploaded_[to.handle].assign(pinned.begin(), pinned.end());
  }
  void download(gpu::Queue /*queue*/, gpu::Location from, std::span<std::byte> pinned) override {
    const std::vector<std::byte>& bytes = uploaded_[from.handle];
    std::ranges::fill(pinned, std::byte{0});
    std::copy_n(bytes.begin(), std::min(bytes.size(), pinned.size()), pinned.begin());
  }
  void copy(gpu::Queue /*queue*/, gpu::Location /*from*/, gpu::Location /*to*/,
            i64 /*bytes*/) override {}

  gpu::Queue checked_queue(gpu::Queue queue) override { return queue; }
  u64 queue_id(gpu::Queue queue) override { return reinterpret_cast<u64>(queue); }
  bool is_capturing(gpu::Queue /*queue*/) override { return capturing; }
  gpu::EventPtr record(gpu::Queue queue) override { return std::make_shared<Event>(*this, queue); }
  std::function<gpu::EventPtr()> recorder(gpu::Queue queue) override {
    return [this, queue] {
      ++recorder_calls;
      return record(queue);
    };
  }
  void synchronize() override {}

 private:
  struct Kernel final : gpu::Kernel {
    explicit Kernel(FakeDriver& owner) : driver(owner) {}
    void launch(gpu::Queue queue, const gpu::Launch& /*launch*/) override {
      driver.calls.push_back("launch " + name_of(queue));
    }
    FakeDriver& driver;
  };

  struct Event final : gpu::Event {
    Event(FakeDriver& owner, gpu::Queue in) : driver(owner), queue(in) {}
    bool has_passed() override { return driver.events_pass; }
    void wait() override {}
    void precede(gpu::Queue other) override {
      driver.calls.push_back(name_of(other) + " after " + name_of(queue));
    }
    FakeDriver& driver;
    gpu::Queue queue;
  };

  std::string identity() const override { return "fake"; }
  std::string dialect() const override { return ""; }
  std::string compile(const std::string& source) override { return source; }

  i64 next_address_ = 0;
  /// Small arrays come back as they were sent, so that a matrix keeps its structure.
  std::map<void*, std::vector<std::byte>> uploaded_;
  std::vector<std::vector<std::byte>> pinned_;
};

/// A device over a FakeDriver. Its arrays must not outlive it.
struct FakeGpu {
  explicit FakeGpu(bool has_float64 = true) : gpu(std::make_unique<FakeDriver>(has_float64), 7) {}

  Stream stream(i64 number) const {
    return Stream(device, reinterpret_cast<void*>(number));
  }  // NOLINT(performance-no-int-to-ptr)

  gpu::Gpu gpu;
  FakeDriver& driver = static_cast<FakeDriver&>(gpu.driver());
  Device device{gpu};
};

}  // namespace sennit::testing
