#include "gpu/opencl/driver.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "gpu/opencl/program.hpp"

namespace sennit::gpu::opencl {
namespace {

class OpenclEvent final : public Event {
 public:
  OpenclEvent(cl_command_queue queue, cl_command_queue default_queue)
      : default_queue_(default_queue) {
    call(api().EnqueueMarkerWithWaitList, queue, 0, nullptr, &event_);
    // Without a flush the event may never pass, and a queue that waits for it would hang.
    call(api().Flush, queue);
  }
  ~OpenclEvent() override { api().ReleaseEvent.call(event_); }

  bool has_passed() override {
    return query<cl_int>(api().GetEventInfo, event_, CL_EVENT_COMMAND_EXECUTION_STATUS) <=
           CL_COMPLETE;
  }

  void wait() override { call(api().WaitForEvents, 1, &event_); }

  void precede(Queue queue) override {
    call(api().EnqueueBarrierWithWaitList,
         queue != nullptr ? static_cast<cl_command_queue>(queue) : default_queue_, 1, &event_,
         nullptr);
  }

 private:
  cl_event event_ = nullptr;
  cl_command_queue default_queue_;
};

class OpenclDriver final : public Driver {
 public:
  /// If no context is given, the driver makes its own when it is first used.
  explicit OpenclDriver(cl_device_id device, cl_context context = nullptr)
      : device_(device), context_(context) {
    if (context != nullptr) call(api().RetainContext, context);
    info = {Backend::opencl, query_text(api().GetDeviceInfo, device, CL_DEVICE_NAME),
            property<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE), has_float64(device)};
    const auto threads = static_cast<u64>(property<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE));
    limits.threads = std::min(limits.threads, static_cast<int>(std::bit_floor(threads)));
    limits.has_large_groups = threads >= 1024 && is_nvidias(device);
    limits.shared_bytes = property<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    limits.processors = property<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
    // Some drivers count a launch's threads in 32 bits.
    limits.max_groups /= limits.threads;
    limits.max_buffer = property<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    const i64 type = property<cl_device_type>(CL_DEVICE_TYPE);
    is_real_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
    const std::string version = query_text(api().GetDeviceInfo, device, CL_DEVICE_VERSION);
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
      obstacle = fmt::format("it has {}, and Sennit needs 1.2", version);
  }

  void* native_context() override { return started().context_; }
  Compiler& compiler() override { return *started().compiler_; }

  std::unique_ptr<Kernel> load(const std::string& binary, const char* name) override {
    started();
    return load_kernel(context_, device_, queue_, binary, name, limits.shared_bytes);
  }

  void* allocate(i64 bytes) override {
    started();
    // Drivers promise more than they have, and fail or swap only when the buffer is used.
    if (allocated_ + bytes > info.memory) return nullptr;
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api().CreateBuffer.call(context_, CL_MEM_READ_WRITE,
                                            static_cast<std::size_t>(bytes), nullptr, &status);
    if (status == CL_SUCCESS && is_real_gpu) status = make_resident(buffer);
    if (status != CL_SUCCESS && buffer != nullptr) api().ReleaseMemObject.call(buffer);
    if (is_out_of_memory(status) || status == CL_OUT_OF_RESOURCES) return nullptr;
    check(status, api().CreateBuffer.name);
    allocated_ += bytes;
    return buffer;
  }

  void free(void* handle) noexcept override {
    std::size_t bytes = 0;
    api().GetMemObjectInfo.call(as_buffer(handle), CL_MEM_SIZE, sizeof(bytes), &bytes, nullptr);
    allocated_ -= static_cast<i64>(bytes);
    api().ReleaseMemObject.call(as_buffer(handle));
  }

  Address address_of(void* handle) override {
    if (handle == nullptr) return {this, 0};
    cl_mem parent = buffer_property<cl_mem>(handle, CL_MEM_ASSOCIATED_MEMOBJECT);
    if (parent == nullptr) return {handle, 0};
    return {parent, static_cast<i64>(buffer_property<std::size_t>(handle, CL_MEM_OFFSET))};
  }

  void check_buffer(void* handle, Range used) override {
    if (buffer_property<cl_context>(handle, CL_MEM_CONTEXT) != native_context()) {
      fail("wrap: the buffer belongs to another OpenCL context; see opencl_device");
    }
    const auto size = static_cast<i64>(buffer_property<std::size_t>(handle, CL_MEM_SIZE));
    if (used.begin < 0 || used.end > size) {
      fail("wrap: the array spans bytes {} to {} of a buffer of {}", used.begin, used.end, size);
    }
    if (reinterpret_cast<i64>(buffer_property<void*>(handle, CL_MEM_HOST_PTR)) % 16 != 0) {
      fail("wrap: a buffer over host memory must start at a multiple of 16 bytes");
    }
  }

  std::byte* allocate_pinned(i64 bytes) override {
    started();
    const auto size = static_cast<std::size_t>(bytes);
    cl_mem buffer = create(api().CreateBuffer, context_, CL_MEM_ALLOC_HOST_PTR, size, nullptr);
    return static_cast<std::byte*>(create(api().EnqueueMapBuffer, housekeeping_, buffer, CL_TRUE,
                                          CL_MAP_READ | CL_MAP_WRITE, 0U, size, 0U, nullptr,
                                          nullptr));
  }

  void upload(Queue queue, std::span<const std::byte> pinned, Location to) override {
    call(api().EnqueueWriteBuffer, resolve(queue), as_buffer(to.handle), CL_FALSE,
         static_cast<std::size_t>(to.offset), pinned.size(), pinned.data(), 0, nullptr, nullptr);
  }

  void download(Queue queue, Location from, std::span<std::byte> pinned) override {
    call(api().EnqueueReadBuffer, resolve(queue), as_buffer(from.handle), CL_FALSE,
         static_cast<std::size_t>(from.offset), pinned.size(), pinned.data(), 0, nullptr, nullptr);
  }

  void copy(Queue queue, Location from, Location to, i64 bytes) override {
    call(api().EnqueueCopyBuffer, resolve(queue), as_buffer(from.handle), as_buffer(to.handle),
         static_cast<std::size_t>(from.offset), static_cast<std::size_t>(to.offset),
         static_cast<std::size_t>(bytes), 0, nullptr, nullptr);
  }

  Queue checked_queue(Queue queue) override {
    if (queue == nullptr) return nullptr;
    const auto& get = api().GetCommandQueueInfo;
    if (query<cl_context>(get, resolve(queue), CL_QUEUE_CONTEXT) != native_context() ||
        query<cl_device_id>(get, resolve(queue), CL_QUEUE_DEVICE) != device_) {
      fail("stream: the queue belongs to another OpenCL context or device; see opencl_device");
    }
    const auto flags = query<cl_command_queue_properties>(get, resolve(queue), CL_QUEUE_PROPERTIES);
    if ((flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      fail("stream: the queue must run in order");
    }
    return queue;
  }

  // A queue lives until its pending work is done, so no other queue can have its address till then.
  u64 queue_id(Queue queue) override { return reinterpret_cast<u64>(queue); }
  bool is_capturing(Queue /*queue*/) override { return false; }

  EventPtr record(Queue queue) override {
    return std::make_shared<OpenclEvent>(resolve(queue), resolve(nullptr));
  }

  std::function<EventPtr()> recorder(Queue queue) override {
    call(api().RetainCommandQueue, resolve(queue));
    const std::shared_ptr<void> retained(resolve(queue), api().ReleaseCommandQueue.call);
    return [this, retained] { return record(retained.get()); };
  }

  void synchronize() override { call(api().Finish, resolve(nullptr)); }

 private:
  static cl_mem as_buffer(void* handle) { return static_cast<cl_mem>(handle); }

  template <class T>
  static T buffer_property(void* handle, cl_mem_info which) {
    return query<T>(api().GetMemObjectInfo, as_buffer(handle), which);
  }

  template <class T>
  i64 property(cl_device_info which) const {
    return static_cast<i64>(query<T>(api().GetDeviceInfo, device_, which));
  }

  OpenclDriver& started() {
    std::call_once(started_, [&] {
      if (context_ == nullptr) {
        context_ = create(api().CreateContext, nullptr, 1U, &device_, nullptr, nullptr);
      }
      queue_ = create(api().CreateCommandQueue, context_, device_, 0U);
      housekeeping_ = create(api().CreateCommandQueue, context_, device_, 0U);
      compiler_ = make_compiler(context_, device_);
    });
    return *this;
  }

  cl_command_queue resolve(Queue queue) {
    return queue != nullptr ? static_cast<cl_command_queue>(queue) : started().queue_;
  }

  cl_int make_resident(cl_mem buffer) {
    const cl_int status = api().EnqueueMigrateMemObjects.call(
        housekeeping_, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
    return status == CL_SUCCESS ? api().Finish.call(housekeeping_) : status;
  }

  cl_device_id device_;
  cl_context context_;
  std::once_flag started_;
  cl_command_queue queue_ = nullptr;
  /// A second queue for the commands that the host waits for, so the wait covers no other work.
  cl_command_queue housekeeping_ = nullptr;
  std::unique_ptr<Compiler> compiler_;
  std::atomic<i64> allocated_ = 0;
};

// Lists platforms or devices. OpenCL reports an empty list as an error, so errors give an empty
// one.
template <class Handle, class Function, class... Args>
std::vector<Handle> list(const Function& function, Args... args) {
  cl_uint count = 0;
  if (function.call(args..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  call(function, args..., count, handles.data(), nullptr);
  return handles;
}

bool is_usable(cl_device_id device) {
  return std::ranges::all_of(
             std::array{CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_ENDIAN_LITTLE},
             [&](cl_device_info which) {
               return query<cl_bool>(api().GetDeviceInfo, device, which);
             }) &&
         query<std::size_t>(api().GetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 32;
}

}  // namespace

Discovery discover() {
  Discovery found;
  try {
    const auto platforms = list<cl_platform_id>(api().GetPlatformIDs);
    for (cl_platform_id platform : platforms) {
      for (auto* device : list<cl_device_id>(api().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        if (is_usable(device)) found.drivers.push_back(std::make_unique<OpenclDriver>(device));
      }
    }
    if (found.drivers.empty()) {
      found.failure = platforms.empty() ? "no OpenCL driver is installed" : "no usable device";
    }
  } catch (const Error& error) {
    found.failure = error.what();
  }
  std::ranges::stable_sort(found.drivers, {}, [](const auto& driver) {
    return std::pair(!driver->is_real_gpu, driver->info.description);
  });
  return found;
}

void* device_in_context(void* context, void* device) {
  if (context == nullptr) fail("opencl_device: the context is null");
  const auto devices = query_list<cl_device_id>(
      api().GetContextInfo, static_cast<cl_context>(context), CL_CONTEXT_DEVICES);
  if (device == nullptr) return devices.at(0);
  if (std::ranges::count(devices, device) == 0) {
    fail("opencl_device: the device is not in the context");
  }
  return device;
}

std::unique_ptr<Driver> adopt_context(void* context, void* device) {
  return std::make_unique<OpenclDriver>(static_cast<cl_device_id>(device),
                                        static_cast<cl_context>(context));
}

}  // namespace sennit::gpu::opencl
