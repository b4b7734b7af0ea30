// Devices and streams.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gpu/cuda/driver.hpp"

namespace sennit::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// Runs an action on the given device, or on the default one for None.
template <void (*action)(const Device&)>
void on_device(const DeviceLike& given) {
  const std::optional<Device> device = optional_device(given);
  without_gil([&] { action(device ? *device : default_device()); });
}

struct Scope {
  Stream stream;
  std::optional<StreamScope> entered;
};

template <int (*number_of)(void*)>
Device cuda_device_of(u64 handle) {
  return without_gil([&] {
    const Device first = device("cuda");
    // An empty array's pointer is null.
    if (handle == 0 && number_of == gpu::cuda::device_of_pointer) return first;
    return device(fmt::format("cuda:{}", number_of(std::bit_cast<void*>(handle))));
  });
}

}  // namespace

void bind_devices(nb::module_& module) {
  const auto name = [](const Device& self) { return to_string(self); };
  nb::class_<Device>(module, "Device",
                     "A place where arrays live and work runs. It equals its name.")
      .def("__str__", name)
      .def("__repr__",
           [=](const Device& self) { return fmt::format("sennit.device('{}')", name(self)); })
      .def("__hash__", [=](const Device& self) { return nb::hash(nb::cast(name(self))); })
      .def(
          "__eq__",
          [=](const Device& self, nb::handle other) {
            return name(self) == nb::str(other).c_str();
          },
          "other"_a.none())
      .def("__reduce__",
           [=](const Device& self) -> Anything {
             return nb::make_tuple(helper("_types", "restore_device"), nb::make_tuple(name(self)));
           })
      .def_prop_ro(
          "backend", [](const Device& self) { return to_string(self.backend()); },
          "'cpu', 'cuda' or 'opencl'.")
      .def_prop_ro("index", &Device::index)
      .def_prop_ro("description", &Device::description, "The hardware's own name.")
      .def_prop_ro("memory", &Device::memory, "In bytes.")
      .def_prop_ro("has_float64", &Device::has_float64);

  module.def("devices", devices, Unlocked(),
             "The CPU, then the CUDA devices, then the OpenCL devices.");
  module.def(
      "device", [](const DeviceLike& given) { return to_device(given); }, "name"_a,
      "The device with this name: 'cpu', 'cuda:0', 'opencl:1'.");
  module.def("default_device", default_device, Unlocked(),
             "The device that SENNIT_DEVICE names, else a CUDA device, else an OpenCL GPU with "
             "float64, else the CPU.");
  module.def(
      "unavailable_reason",
      [](const std::string& backend) {
        const auto chosen =
            static_cast<Backend>(to_choice("backend", backend, {"cpu", "cuda", "opencl"}));
        return without_gil([&] { return unavailable_reason(chosen); });
      },
      "backend"_a, "Why a back end has no device; empty when it has one.");
  module.def("synchronize", on_device<synchronize>, "device"_a = nb::none(),
             "Waits for the work that Sennit has queued on a device.");
  module.def("release_memory", on_device<release_memory>, "device"_a = nb::none(),
             "Gives a device's pooled, unused memory back to the system.");

  module.def("_cuda_device_of_pointer", cuda_device_of<gpu::cuda::device_of_pointer>, "pointer"_a);
  module.def("_cuda_device_of_stream", cuda_device_of<gpu::cuda::device_of_stream>, "stream"_a);
  nb::class_<Scope>(module, "_StreamScope")
      .def(
          "__init__",
          [](Scope* self, const DeviceLike& device, u64 handle) {
            new (self) Scope{Stream(to_device(device), std::bit_cast<void*>(handle)), std::nullopt};
          },
          "device"_a, "handle"_a)
      .def("enter", [](Scope& self) { self.entered.emplace(self.stream); })
      .def("leave", [](Scope& self) { self.entered.reset(); });
}

}  // namespace sennit::python
