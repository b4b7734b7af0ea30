#include "export.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "call.hpp"
#include "gpu/gpu.hpp"
#include "runtime/dlpack.hpp"

namespace sennit::python {
namespace {

/// Returns a type's format in the buffer protocol, or null if Python's struct module has none.
const char* buffer_format(DType type) {
  constexpr const char* formats[] = {"?",     "b",     "h", "i",     "l", "B", "H",  "I", "L",
                                     nullptr, nullptr, "e", nullptr, "f", "d", "Zf", "Zd"};
  return formats[static_cast<int>(type)];
}

const char* buffer_obstacle(const Array& array, int flags) {
  const auto wants = [&](int flag) { return (flags & flag) == flag; };
  if (!on_cpu(array)) return "only an array on the CPU is a buffer";
  if (buffer_format(array.dtype()) == nullptr)
    return "the buffer protocol has no name for this type";
  if (wants(PyBUF_WRITABLE) && array.read_only()) return "the array is read-only";
  const bool c = array.is_contiguous();
  const bool fortran = array.T().is_contiguous();
  if (((wants(PyBUF_C_CONTIGUOUS) || !wants(PyBUF_STRIDES)) && !c) ||
      (wants(PyBUF_F_CONTIGUOUS) && !fortran) || (wants(PyBUF_ANY_CONTIGUOUS) && !c && !fortran)) {
    return "the array is not contiguous";
  }
  return nullptr;
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  const Array& array = *nb::inst_ptr<Array>(self);
  *view = {};
  if (const char* obstacle = buffer_obstacle(array, flags)) {
    PyErr_SetString(PyExc_BufferError, obstacle);
    return -1;
  }
  exposed_values = true;
  auto* strides = new Dims(placement_of(array).strides);
  view->internal = strides;
  view->obj = nb::handle(self).inc_ref().ptr();
  view->buf = bytes_of(array);
  view->len = array.nbytes();
  view->itemsize = size_of(array.dtype());
  view->readonly = array.read_only() ? 1 : 0;
  view->ndim = (flags & PyBUF_ND) != 0 ? array.ndim() : 1;
  if ((flags & PyBUF_FORMAT) != 0) view->format = const_cast<char*>(buffer_format(array.dtype()));
  if ((flags & PyBUF_ND) != 0) view->shape = const_cast<i64*>(array.shape().begin());
  if ((flags & PyBUF_STRIDES) == PyBUF_STRIDES) view->strides = strides->begin();
  return 0;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<Dims*>(view->internal);
}

std::pair<int, int> dlpack_device(const Array& array) {
  const auto [type, index] = dlpack::to_dlpack(array.device());
  return {type, index};
}

template <class Managed>
nb::object make_capsule(const Array& array, bool copied) {
  return nb::steal(PyCapsule_New(
      dlpack::export_array<Managed>(array, copied), Managed::capsule_name, [](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, Managed::capsule_name) == 0) return;
        auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name));
        unused->deleter(unused);
      }));
}

bool runs_backwards(const Array& array) {
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (array.strides()[axis] < 0 && array.shape(axis) > 1) return true;
  }
  return false;
}

using Pair = std::optional<std::pair<int, int>>;

Anything to_dlpack(const Array& self, std::optional<i64> stream, Pair max_version, Pair dl_device,
                   std::optional<bool> copy) {
  const bool versioned = max_version && max_version->first >= 1;
  const bool moves = dl_device && *dl_device != dlpack_device(self);
  if (moves && dl_device->first != dlpack::cpu)
    throw nb::buffer_error("an array can be exported on its own device or the CPU");
  const char* obstacle = moves                  ? "the array is on another device"
                         : runs_backwards(self) ? "PyTorch aborts on a negative stride"
                         : self.read_only() && !versioned
                             ? "the consumer's DLPack has no read-only flag"
                             : nullptr;
  if (obstacle != nullptr && copy == false)
    throw nb::buffer_error(fmt::format("a copy is needed: {}", obstacle).c_str());
  const bool copies = obstacle != nullptr || copy == true;

  Call call;
  call.input(self);
  const Array array = call.run([&] {
    const Device device = moves ? Device() : self.device();
    Array result = copies ? sennit::copy(self, empty(self.shape(), self.dtype(), device)) : self;
    if (device.backend() == Backend::cuda && stream != -1) {
      const Stream theirs(device, std::bit_cast<void*>(stream.value_or(0)));
      // The library that owns the memory may have work on it in the stream that this call runs on.
      if (ArrayAccess::storage(result).owner) theirs.wait_for(current_stream(device));
      hand_over(result, theirs);
    } else if (device.backend() == Backend::opencl) {
      synchronize(device);
    }
    return result;
  });
  return versioned ? make_capsule<dlpack::Managed>(array, copies)
                   : make_capsule<dlpack::LegacyManaged>(array, copies);
}

// Some consumers ignore the interface's `stream` entry, so the array is made safe to use on any
// stream.
nb::typed<nb::dict, nb::str, Anything> cuda_array_interface(const Array& self) {
  if (self.device().backend() != Backend::cuda)
    throw nb::attribute_error("the array is not on a CUDA device");
  if (buffer_format(self.dtype()) == nullptr)
    throw nb::attribute_error("the interface has no name for this type; use DLPack");
  const std::optional<Stream> owners = library_stream(self);
  without_gil([&] {
    if (owners) take_over(self, *owners);
    gpu::gpu_of(self).lend_to_any_queue(self);
  });
  const i64 size = size_of(self.dtype());
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = to_python(self.shape());
  interface["typestr"] = fmt::format("{}{}{}", size == 1 ? '|' : '<',
                                     "biufc"[static_cast<int>(kind_of(self.dtype()))], size);
  interface["data"] = nb::make_tuple(self.size() == 0 ? 0 : address_of(self), self.read_only());
  interface["strides"] =
      self.is_contiguous() ? nb::none() : nb::object(to_python(placement_of(self).strides));
  interface["stream"] = nb::none();
  return interface;
}

}  // namespace

const PyType_Slot array_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                                   {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
                                   {0, nullptr}};

void bind_export(nb::class_<Array>& array) {
  array
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "Exports the array. A view with a negative stride goes as a copy.")
      .def("__dlpack_device__", dlpack_device)
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface);
}

}  // namespace sennit::python
