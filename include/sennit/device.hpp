// The places where arrays live and work runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sennit/export.hpp"

namespace sennit {

namespace detail {
class DeviceState;
}

enum class Backend : std::uint8_t { cpu, cuda, opencl };

/// A handle to a device. It stays valid for the life of the process.
class SENNIT_API Device {
 public:
  /// A handle to the CPU.
  Device();
  explicit Device(detail::DeviceState& state) : state_(&state) {}

  Backend backend() const;
  /// The number in the device's name, such as the 1 in "cuda:1".
  int index() const;
  /// The hardware's own name, such as "NVIDIA H100 80GB HBM3".
  std::string description() const;
  /// The device's memory in bytes.
  std::int64_t memory() const;
  bool has_float64() const;

  detail::DeviceState& state() const { return *state_; }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  detail::DeviceState* state_;
};

/// The device's name, such as "cpu", "cuda:0" or "opencl:1".
SENNIT_API std::string to_string(const Device& device);
SENNIT_API std::string to_string(Backend backend);

/// Lists the CPU, then the CUDA devices, then the OpenCL devices with GPUs first.
SENNIT_API std::vector<Device> devices();

/// The device with this name. "cuda" and "opencl" mean the first of their kind.
SENNIT_API Device device(std::string_view name);

/// The device that SENNIT_DEVICE names, else a CUDA device, else an OpenCL GPU with float64, else
/// the CPU.
SENNIT_API Device default_device();

/// Says why a back end has no device. The text is empty if it has one.
SENNIT_API std::string unavailable_reason(Backend backend);

/// Waits for all the work that Sennit has queued on the device.
SENNIT_API void synchronize(const Device& device);

/// Gives the device's pooled, unused memory back to the system.
SENNIT_API void release_memory(const Device& device);

}  // namespace sennit
