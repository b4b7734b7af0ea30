// `sennit devices`: lists the devices, and says why a back end has none.
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cpu/threads.hpp"

namespace sennit::cli {
namespace {

void describe(const Device& device) {
  std::string line = fmt::format("{:<9} {}, {}", to_string(device), device.description(),
                                 format_bytes(device.memory()));
  if (device.backend() == Backend::cpu) line += fmt::format(", {} threads", cpu::thread_count());
  if (!device.has_float64()) line += ", no float64";
  fmt::print("{}{}\n", line, device == default_device() ? " (default)" : "");
}

}  // namespace

void list_devices(const DeviceChoice& only) {
  if (only) return describe(*only);
  for (const Device& device : devices()) describe(device);
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const std::string reason = unavailable_reason(backend);
    if (!reason.empty()) fmt::print("{:<9} not available: {}\n", to_string(backend), reason);
  }
}

}  // namespace sennit::cli
