// Finding devices. This is the one place that names the back ends.
#include "runtime/devices.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "core/settings.hpp"
#include "cpu/host.hpp"
#include "gpu/cuda/driver.hpp"
#include "gpu/gpu.hpp"
#include "gpu/opencl/driver.hpp"
#include "sennit/interop.hpp"

namespace sennit {
namespace {

struct Found {
  /// All the devices by number, including those that cannot be used.
  std::vector<Device> devices;
  std::vector<Device> usable;
  std::string failure;
};

// Devices are never destroyed, since arrays in static storage may outlive anything else.
Device keep(std::unique_ptr<gpu::Driver> driver, std::size_t index) {
  return Device(*new gpu::Gpu(std::move(driver), static_cast<int>(index)));
}

std::string obstacle_of(const Device& device) {
  return fmt::format("{} ({}) cannot be used: {}", to_string(device), device.description(),
                     gpu::gpu_of(device).obstacle());
}

const Found* start(gpu::Discovery discovery) {
  auto* found = new Found{{}, {}, std::move(discovery.failure)};
  for (auto& driver : discovery.drivers) {
    gpu::watch_for_forks();
    const Device device =
        found->devices.emplace_back(keep(std::move(driver), found->devices.size()));
    if (gpu::gpu_of(device).obstacle().empty()) {
      found->usable.push_back(device);
    } else {
      found->failure = obstacle_of(device);
    }
  }
  return found;
}

// CUDA's driver refuses a forked child by itself, but OpenCL's may hang.
gpu::Discovery discover_opencl() {
  gpu::check_not_forked();
  return gpu::opencl::discover();
}

const Found& found_for(Backend backend) {
  if (backend == Backend::cuda) {
    static const Found* const cuda = start(gpu::cuda::discover());
    return *cuda;
  }
  if (backend == Backend::opencl) {
    static const Found* const opencl = start(discover_opencl());
    return *opencl;
  }
  static const Found& cpu = *new Found{{Device()}, {Device()}, ""};
  return cpu;
}

constexpr Backend all_backends[] = {Backend::cpu, Backend::cuda, Backend::opencl};

/// The devices made from callers' OpenCL contexts. They are numbered after those that were found.
struct Adopted {
  std::mutex mutex;
  std::map<std::pair<void*, void*>, Device> by_context;
};

Adopted& adopted() {
  static Adopted& instance = *new Adopted;
  return instance;
}

Device device_at(Backend backend, std::size_t index, std::string_view name) {
  const Found& found = found_for(backend);
  if (index < found.devices.size()) {
    const Device& device = found.devices[index];
    if (std::ranges::count(found.usable, device) == 0) fail("{}", obstacle_of(device));
    return device;
  }
  if (backend == Backend::opencl) {
    const std::scoped_lock lock(adopted().mutex);
    for (const auto& [context, device] : adopted().by_context) {
      if (static_cast<std::size_t>(device.index()) == index) return device;
    }
  }
  if (found.devices.empty()) fail("there is no device '{}': {}", name, found.failure);
  fail("there is no device '{}'; the last is {}", name, to_string(found.devices.back()));
}

std::atomic<int> gpu_turn = 0;

/// Returns the GPU that this process takes, among those of the same model as `first`.
Device in_turn(const Device& first) {
  if (gpu_turn == 0 || first.backend() == Backend::cpu) return first;
  std::vector<Device> alike;
  std::ranges::copy_if(
      found_for(first.backend()).usable, std::back_inserter(alike),
      [&](const Device& each) { return each.description() == first.description(); });
  return alike[gpu_turn % alike.size()];
}

Device choose_default() {
  if (const std::string name = setting("SENNIT_DEVICE"); !name.empty()) {
    try {
      return device(name);
    } catch (const ValueError& error) {
      fail("SENNIT_DEVICE: {}", error.what());
    }
  }
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    for (const Device& each : found_for(backend).usable) {
      // The default device must have float64, since that is the default type of arrays.
      if (gpu::gpu_of(each).is_real_gpu() && each.has_float64()) return in_turn(each);
    }
  }
  return {};
}

}  // namespace

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const Backend backend : all_backends) {
    std::ranges::copy(found_for(backend).usable, std::back_inserter(all));
  }
  return all;
}

Device device(std::string_view name) {
  const std::size_t colon = name.find(':');
  const std::string_view number = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), index);
  for (const Backend backend : all_backends) {
    if (name.substr(0, colon) == to_string(backend) && error == std::errc() &&
        end == number.end()) {
      const std::vector<Device>& usable = found_for(backend).usable;
      if (colon == std::string_view::npos && !usable.empty()) return in_turn(usable[0]);
      return device_at(backend, index, name);
    }
  }
  fail("'{}' is not a device name; they look like cpu, cuda:0 and opencl:1", name);
}

Device default_device() {
  static const Device at_first = choose_default();
  if (gpu_turn == 0) return at_first;
  thread_local std::pair<int, Device> latest;
  if (latest.first != gpu_turn) latest = {gpu_turn, choose_default()};
  return latest.second;
}

void take_gpu_in_turn(int turn) { gpu_turn = turn; }

std::string unavailable_reason(Backend backend) {
  const Found& found = found_for(backend);
  return found.usable.empty() ? found.failure : "";
}

Device opencl_device(void* context, void* device_id) {
  const std::size_t listed = found_for(Backend::opencl).devices.size();
  const std::pair key(context, gpu::opencl::device_in_context(context, device_id));
  const std::scoped_lock lock(adopted().mutex);
  auto& known = adopted().by_context;
  if (!known.contains(key)) {
    known.emplace(key,
                  keep(gpu::opencl::adopt_context(context, key.second), listed + known.size()));
  }
  return known.at(key);
}

void* native_context(const Device& device) {
  if (device.backend() == Backend::cpu) fail("native_context: the CPU has none");
  return gpu::gpu_of(device).driver().native_context();
}

}  // namespace sennit
