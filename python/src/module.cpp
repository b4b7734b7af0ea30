// The extension module: its errors and hooks.
#include <hwy/targets.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "cli/commands.hpp"
#include "cli/timing.hpp"
#include "cpu/threads.hpp"
#include "gpu/cuda/libraries.hpp"
#include "gpu/gpu.hpp"

namespace sennit::python {
namespace {

// A message may hold a file's name, which need not be UTF-8, so it is decoded as paths are.
nb::object message_of(const std::exception& error) {
  return nb::steal(PyUnicode_DecodeFSDefault(error.what()));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](nb::handle type, const std::exception& error) {
    PyErr_SetObject(type.ptr(), message_of(error).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const FileError& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), message_of(error)).ptr());
  } catch (const IndexError& error) {
    raise(helper("_types", "OutOfRange"), error);
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    raise(PyExc_TypeError, error);
  } catch (const MemoryError& error) {
    raise(PyExc_MemoryError, error);
  } catch (const DeviceError& error) {
    raise(helper("_types", "DeviceError"), error);
  } catch (const Interrupted& error) {
    raise(PyExc_KeyboardInterrupt, error);
  }
}

void bind_hooks(nb::module_& module) {
  module.def("_add_package_folder", gpu::cuda::add_package_folder, "folder"_a);
  module.def(
      "_run_command",
      [](const std::vector<nb::bytes>& arguments) {
        std::vector<const char*> argv{"sennit"};
        for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());
        return without_gil([&] { return cli::run(static_cast<int>(argv.size()), argv.data()); });
      },
      "arguments"_a);
  module.def("_forgo_avx512", [] { hwy::DisableTargets(HWY_AVX2 - 1); });
  // Benchmarks call this while no work is running. It returns the previous count.
  module.def("_set_threads", [](int count) {
    const int before = cpu::thread_count();
    cpu::set_thread_count(count);
    return before;
  });
  module.def("_restart_peak", [](const Device& device) {
    return device.backend() == Backend::cpu ? 0 : gpu::gpu_of(device).pool().restart_peak();
  });
  nb::class_<cli::Roof>(module, "_Roof")
      .def(nb::init<const Device&>(), "device"_a)
      .def("measure", &cli::Roof::measure)
      .def("measure_reading", &cli::Roof::measure_reading);
}

/// Adds the `__signature__` that nanobind's functions lack. Python code cannot set an attribute on
/// their types, so this writes into the types' dictionaries.
void give_functions_signatures(nb::module_& module) {
  const nb::object getter = nb::cpp_function(
      [](nb::handle function) { return helper("_signatures", "signature_of")(function); });
  const nb::object property = nb::module_::import_("builtins").attr("property")(getter);
  const nb::object method = module.attr("Array").attr("reshape");
  const nb::object bound_method = method.attr("__get__")(module);
  for (const nb::object& example : {getter, method, bound_method}) {
    nb::steal<nb::dict>(PyObject_GenericGetDict(example.type().ptr(), nullptr))["__signature__"] =
        property;
    PyType_Modified(Py_TYPE(example.ptr()));
  }
}

}  // namespace
}  // namespace sennit::python

NB_MODULE(_core, module) {
  using namespace sennit::python;
  // Other libraries may still hold arrays at exit, which nanobind would report as leaks.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("_version") = std::string(sennit::version);
  bind_devices(module);
  bind_array(module);
  bind_import(module);
  bind_creation(module);
  bind_copy(module);
  bind_manipulation(module);
  bind_random(module);
  bind_types(module);
  bind_reductions(module);
  bind_selection(module);
  bind_sorting(module);
  bind_sparse(module);
  bind_distributed(module);
  bind_solve(module);
  bind_files(module);
  bind_hooks(module);
  give_functions_signatures(module);
}
