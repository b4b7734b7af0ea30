#include "gpu/cuda/driver.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "gpu/cuda/api.hpp"
#include "gpu/cuda/cublas.hpp"
#include "gpu/cuda/nvrtc.hpp"

namespace sennit::gpu::cuda {
namespace {

const Api& api() {
  static const Api loaded;
  return loaded;
}

void check(Result result, const char* function) {
  if (result == success) return;
  const char* text = "unknown error";
  api().error_string.call(result, &text);
  if (result == out_of_memory) fail<MemoryError>("{}: {}", function, text);
  fail<DeviceError>("{}: {} (CUDA error {})", function, text != nullptr ? text : "", result);
}

template <class... Parameters>
void call(const Symbol<Result(Parameters...)>& function, std::type_identity_t<Parameters>... args) {
  check(function.call(args...), function.name);
}

/// A device's primary context, which the CUDA runtime and other libraries share.
class Context {
 public:
  explicit Context(int device) : device_(device) {}

  void* handle() {
    std::call_once(started_, [&] { call(api().context_retain, &handle_, device_); });
    return handle_;
  }

  void* take_event() {
    const std::scoped_lock lock(mutex_);
    if (idle_events_.empty()) {
      void* event = nullptr;
      call(api().event_create, &event, event_disable_timing);
      return event;
    }
    void* event = idle_events_.back();
    idle_events_.pop_back();
    return event;
  }

  void give_back_event(void* event) {
    const std::scoped_lock lock(mutex_);
    idle_events_.push_back(event);
  }

 private:
  int device_;
  std::once_flag started_;
  void* handle_ = nullptr;
  std::mutex mutex_;
  std::vector<void*> idle_events_;
};

/// Makes a context current, and puts the caller's back afterwards.
class ContextScope {
 public:
  explicit ContextScope(Context& context) : ContextScope(context.handle()) {}
  explicit ContextScope(void* context) {
    call(api().context_current, &previous_);
    changed_ = previous_ != context;
    if (changed_) call(api().context_set, context);
  }
  ~ContextScope() {
    if (changed_) api().context_set.call(previous_);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  void* previous_ = nullptr;
  bool changed_;
};

/// Sets CUDA's relaxed capture mode for a scope. By default, allocating or waiting on any thread
/// makes other streams' graph captures fail, although that work is no part of their graphs.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() { api().exchange_capture_mode.call(&mode_); }
  ~RelaxedCaptureScope() { api().exchange_capture_mode.call(&mode_); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;

 private:
  int mode_ = capture_mode_relaxed;
};

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(Context& context) : context_(context), handle_(context.take_event()) {}
  ~CudaEvent() override { context_.give_back_event(handle_); }

  void* handle() const { return handle_; }

  bool has_passed() override {
    if (passed_) return true;
    const RelaxedCaptureScope relaxed;
    const Result result = api().event_query.call(handle_);
    if (result != not_ready) check(result, api().event_query.name);
    return passed_ = result == success;
  }

  void wait() override {
    const RelaxedCaptureScope relaxed;
    call(api().event_synchronize, handle_);
    passed_ = true;
  }

  void precede(Queue queue) override {
    if (passed_) return;
    const ContextScope current(context_);
    call(api().stream_wait, queue, handle_, 0);
  }

 private:
  Context& context_;
  void* handle_;
  std::atomic<bool> passed_ = false;
};

class CudaKernel final : public Kernel {
 public:
  CudaKernel(Context& context, const std::string& binary, const char* name) : context_(context) {
    const ContextScope current(context_);
    const RelaxedCaptureScope relaxed;
    void* module = nullptr;
    call(api().module_load, &module, binary.c_str());
    call(api().module_function, &function_, module, name);
  }

  void launch(Queue queue, const Launch& launch) override {
    std::array<const void*, max_buffers + 1> parameters;
    std::size_t count = 0;
    for (void* const& buffer : launch.buffers) parameters.at(count++) = &buffer;
    parameters.at(count) = launch.arguments.data();
    const ContextScope current(context_);
    call(api().launch, function_, static_cast<unsigned>(launch.groups), 1, 1,
         static_cast<unsigned>(launch.threads), 1, 1, 0, queue,
         const_cast<void**>(parameters.data()), nullptr);
  }

 private:
  Context& context_;
  void* function_ = nullptr;
};

class CudaDriver final : public Driver {
 public:
  CudaDriver(int device, int driver_version)
      : device_(device), version_(driver_version), context_(device) {
    std::array<char, 256> name{};
    std::size_t memory = 0;
    call(api().device_name, name.data(), name.size(), device);
    call(api().device_memory, &memory, device);
    info = {Backend::cuda, name.data(), static_cast<i64>(memory), true};
    limits.shared_bytes = attribute(Attribute::shared_bytes);
    limits.has_large_groups = true;
    limits.processors = attribute(Attribute::processors);
    limits.max_groups = attribute(Attribute::max_grid_x);
    limits.max_buffer = info.memory;
    limits.argument_bytes = 4 * KiB;
    recorders_break_captures = true;
    try {
      compiler_ = make_compiler(
          10 * attribute(Attribute::capability_major) + attribute(Attribute::capability_minor),
          driver_version);
    } catch (const DeviceError& error) {
      obstacle = error.what();
    }
  }

  void* native_context() override { return context_.handle(); }
  Compiler& compiler() override { return *compiler_; }

  std::unique_ptr<Kernel> load(const std::string& binary, const char* name) override {
    return std::make_unique<CudaKernel>(context_, binary, name);
  }

  void* allocate(i64 bytes) override {
    const ContextScope current(context_);
    const RelaxedCaptureScope relaxed;
    void* pointer = nullptr;
    const Result result = api().allocate.call(&pointer, static_cast<std::size_t>(bytes));
    if (result == out_of_memory) return nullptr;
    check(result, api().allocate.name);
    return pointer;
  }

  // CUDA's addresses are unique across devices, so freeing needs no current context.
  void free(void* handle) noexcept override {
    const RelaxedCaptureScope relaxed;
    api().free.call(handle);
  }

  void* allocate_in_graph(Queue queue, i64 bytes) override {
    const ContextScope current(context_);
    void* pointer = nullptr;
    call(api().allocate_in_stream, &pointer, static_cast<std::size_t>(bytes), queue);
    return pointer;
  }

  void free_in_graph(Queue queue, void* handle) noexcept override {
    api().free_in_stream.call(handle, queue);
  }

  Address address_of(void* handle) override { return {this, reinterpret_cast<i64>(handle)}; }

  void check_buffer(void* handle, Range used) override {
    const int ordinal = device_of_pointer(static_cast<std::byte*>(handle) + used.begin);
    if (ordinal != device_) fail("wrap: the memory is on cuda:{}, not cuda:{}", ordinal, device_);
  }

  std::byte* allocate_pinned(i64 bytes) override {
    const ContextScope current(context_);
    const RelaxedCaptureScope relaxed;
    void* pointer = nullptr;
    call(api().allocate_host, &pointer, static_cast<std::size_t>(bytes), 0);
    return static_cast<std::byte*>(pointer);
  }

  void upload(Queue queue, std::span<const std::byte> pinned, Location to) override {
    const ContextScope current(context_);
    call(api().upload, pointer_to(to), pinned.data(), pinned.size(), queue);
  }

  void download(Queue queue, Location from, std::span<std::byte> pinned) override {
    const ContextScope current(context_);
    call(api().download, pinned.data(), pointer_to(from), pinned.size(), queue);
  }

  void copy(Queue queue, Location from, Location to, i64 bytes) override {
    const ContextScope current(context_);
    call(api().copy, pointer_to(to), pointer_to(from), static_cast<std::size_t>(bytes), queue);
  }

  bool has_blas() override {
    std::call_once(cublas_opened_, [&] {
      const ContextScope current(context_);
      cublas_ = Cublas::open(version_);
    });
    return cublas_ != nullptr;
  }

  void gemm(Queue queue, const Gemm& gemm, std::span<std::byte> workspace) override {
    const ContextScope current(context_);
    cublas_->multiply(queue, gemm, workspace);
  }

  Queue checked_queue(Queue queue) override {
    constexpr i64 legacy_default_stream = 1;
    return reinterpret_cast<i64>(queue) == legacy_default_stream ? nullptr : queue;
  }

  // A destroyed stream's handle may come back as a new stream, but its id never does.
  u64 queue_id(Queue queue) override {
    const ContextScope current(context_);
    unsigned long long id = 0;
    call(api().stream_id, queue, &id);
    return id + 1;
  }

  bool is_capturing(Queue queue) override {
    if (queue == nullptr) return false;  // the default stream cannot be captured
    const ContextScope current(context_);
    int status = 0;
    call(api().stream_is_capturing, queue, &status);
    if (status != 0) has_seen_capture = true;
    return status != 0;
  }

  EventPtr record(Queue queue) override {
    const ContextScope current(context_);
    auto event = std::make_shared<CudaEvent>(context_);
    call(api().event_record, event->handle(), queue);
    return event;
  }

  // A stream cannot be retained, so the event covers the whole context.
  std::function<EventPtr()> recorder(Queue /*queue*/) override {
    return [this]() -> EventPtr {
      if (api().context_record == nullptr) {
        synchronize();
        return record(nullptr);
      }
      const ContextScope current(context_);
      auto event = std::make_shared<CudaEvent>(context_);
      check(api().context_record(context_.handle(), event->handle()), "cuCtxRecordEvent");
      return event;
    };
  }

  void synchronize() override {
    const ContextScope current(context_);
    call(api().context_synchronize);
  }

 private:
  static void* pointer_to(Location location) {
    return static_cast<std::byte*>(location.handle) + location.offset;
  }

  int attribute(Attribute which) const {
    int value = 0;
    call(api().device_attribute, &value, which, device_);
    return value;
  }

  int device_;
  int version_;
  Context context_;
  std::unique_ptr<Compiler> compiler_;
  std::once_flag cublas_opened_;
  std::unique_ptr<Cublas> cublas_;
};

}  // namespace

int device_of_pointer(void* pointer) {
  int ordinal = -1;
  if (api().pointer_attribute.call(&ordinal, pointer_attribute_device_ordinal, pointer) != success)
    fail("wrap: the pointer is not CUDA memory");
  return ordinal;
}

int device_of_stream(void* stream) {
  // A default stream's context is the thread's current one, and there may be none.
  void* context = nullptr;
  if (api().stream_context.call(stream, &context) != success || context == nullptr) return 0;
  const ContextScope current(context);
  int ordinal = 0;
  call(api().context_device, &ordinal);
  return ordinal;
}

Discovery discover() {
  Discovery found;
  try {
    int version = 0;
    int count = 0;
    call(api().init, 0);
    call(api().driver_version, &version);
    call(api().device_count, &count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      int device = 0;
      call(api().device_get, &device, ordinal);
      found.drivers.push_back(std::make_unique<CudaDriver>(device, version));
    }
    if (count == 0) found.failure = "the driver reports no device";
  } catch (const Error& error) {
    found.failure = error.what();
  }
  return found;
}

}  // namespace sennit::gpu::cuda
