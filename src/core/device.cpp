// A device's properties.
#include "sennit/device.hpp"

#include "core/storage.hpp"

namespace sennit {

Backend Device::backend() const { return state_->info.backend; }
int Device::index() const { return state_->index; }
std::string Device::description() const { return state_->info.description; }
i64 Device::memory() const { return state_->info.memory; }
bool Device::has_float64() const { return state_->info.has_float64; }

std::string to_string(Backend backend) {
  return backend == Backend::cpu ? "cpu" : backend == Backend::cuda ? "cuda" : "opencl";
}

std::string to_string(const Device& device) {
  if (device.backend() == Backend::cpu) return "cpu";
  return to_string(device.backend()) + ":" + std::to_string(device.index());
}

void synchronize(const Device& device) { device.state().synchronize(); }
void release_memory(const Device& device) { device.state().release_memory(); }

}  // namespace sennit
