// The order of work on a GPU.
#pragma once

#include "sennit/device.hpp"
#include "sennit/export.hpp"

namespace sennit {

/// A CUDA stream or an in-order OpenCL queue. The caller keeps it alive while it is current.
class SENNIT_API Stream {
 public:
  /// `native` is a `cudaStream_t` or a `cl_command_queue`; null means the device's default.
  explicit Stream(const Device& device, void* native = nullptr);

  const Device& device() const { return device_; }
  void* native_handle() const { return native_; }

  /// Makes later work on this stream come after all that is now queued on `other`.
  void wait_for(const Stream& other) const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  Device device_;
  void* native_ = nullptr;
};

/// The stream on which this thread's calls to the device run.
SENNIT_API Stream current_stream(const Device& device);

/// Makes a stream current for this thread and its device until the scope ends.
class SENNIT_API StreamScope {
 public:
  explicit StreamScope(const Stream& stream);
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  Stream stream_;
};

}  // namespace sennit
