// Streams. On the CPU, where every call has finished when it returns, they do nothing.
#include "sennit/stream.hpp"

#include "core/fail.hpp"
#include "gpu/gpu.hpp"
#include "sennit/interop.hpp"

namespace sennit {
namespace {

bool is_gpu(const Device& device) { return device.backend() != Backend::cpu; }

void check_same_device(std::string_view operation, const Device& device, const Stream& stream) {
  if (device != stream.device()) {
    fail("{}: the stream is on {}, not {}", operation, to_string(stream.device()),
         to_string(device));
  }
}

}  // namespace

Stream::Stream(const Device& device, void* native) : device_(device) {
  if (native == nullptr) return;
  if (!is_gpu(device)) fail("stream: the CPU has no streams");
  native_ = gpu::gpu_of(device).driver().checked_queue(native);
}

void Stream::wait_for(const Stream& other) const {
  check_same_device("wait_for", device_, other);
  if (other == *this) return;
  gpu::Driver& driver = gpu::gpu_of(device_).driver();
  if (driver.is_capturing(native_) || driver.is_capturing(other.native_)) {
    fail<DeviceError>("while a CUDA graph is being captured, Sennit cannot join another stream");
  }
  driver.record(other.native_)->precede(native_);
}

Stream current_stream(const Device& device) {
  return Stream(device, is_gpu(device) ? gpu::gpu_of(device).current_queue() : nullptr);
}

StreamScope::StreamScope(const Stream& stream) : stream_(stream) {
  if (is_gpu(stream.device())) gpu::gpu_of(stream.device()).push_queue(stream.native_handle());
}

StreamScope::~StreamScope() {
  if (is_gpu(stream_.device())) gpu::gpu_of(stream_.device()).pop_queue(stream_.native_handle());
}

void hand_over(const Array& array, const Stream& stream) {
  check_same_device("hand_over", array.device(), stream);
  if (!on_cpu(array)) gpu::gpu_of(array).lend(array, stream.native_handle());
}

void take_over(const Array& array, const Stream& stream) {
  check_same_device("take_over", array.device(), stream);
  if (on_cpu(array)) return;
  const StreamScope scope(stream);
  gpu::gpu_of(array).submit({}, {&array}, [](gpu::Queue) {});
}

}  // namespace sennit
