#include "import.hpp"

#include <nanobind/stl/optional.h>

#include <map>

#include "core/storage.hpp"
#include "runtime/dlpack.hpp"
#include "runtime/memory.hpp"

namespace sennit::python {
namespace {

/// The deleter of an imported array's owner. It also remembers where the memory came from.
struct Origin {
  void (*release)(void* resource) = nullptr;
  /// The library's current stream comes from its DLPack exchange API, or else from a Python
  /// function that returns the stream's handle.
  const dlpack::ExchangeApi* exchange = nullptr;
  PyObject* stream_function = nullptr;
  PyObject* torch_tensor = nullptr;

  void operator()(void* resource) const {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    const nb::error_scope pending;
    release(resource);
    Py_XDECREF(stream_function);
    Py_XDECREF(torch_tensor);
  }
};

const Origin* origin_of(const Array& array) {
  return std::get_deleter<Origin>(ArrayAccess::storage(array).owner);
}

PyObject* new_reference(nb::handle object) {
  return object.is_none() ? nullptr : object.inc_ref().ptr();
}

/// Memory as the array protocols describe it, with strides in bytes.
struct Description {
  void* handle;
  DType type;
  Device device;
  Dims shape;
  std::optional<Dims> byte_strides;
  i64 byte_offset = 0;
  bool read_only = false;
  bool swapped = false;
  /// Whether the exporting library has named the device, so that the driver need not be asked.
  bool trusted = false;
};

/// Copies elements byte by byte, for memory that is byte-swapped or misaligned.
Array copy_bytes(Description memory, std::shared_ptr<void> owner) {
  const i64 size = size_of(memory.type);
  const i64 part = size_of(part_of(memory.type));
  Dims shape = memory.shape;
  Dims strides = memory.byte_strides.value_or(row_major_strides(shape));
  for (i64& stride : strides) stride *= memory.byte_strides ? 1 : size;
  for (const auto& [length, stride] :
       {std::pair(size / part, part), {part, memory.swapped ? -1 : 1}}) {
    shape.push_back(length);
    strides.push_back(stride);
  }
  const Array bytes =
      wrap(memory.handle, shape, DType::uint8, memory.device,
           {strides, memory.byte_offset + (memory.swapped ? part - 1 : 0), std::move(owner)});
  const StreamScope scope(library_stream(bytes).value_or(current_stream(memory.device)));
  return without_gil(
      [&] { return copy(bytes).reshape({-1}).view(memory.type).reshape(memory.shape); });
}

Array share(const Description& memory, std::shared_ptr<void> owner, Use use) {
  const i64 size = size_of(memory.type);
  const char* obstacle =
      memory.swapped && size > 1 ? "its byte order is not the machine's" : nullptr;
  if (memory.device.backend() == Backend::cuda &&
      (reinterpret_cast<i64>(memory.handle) + memory.byte_offset) % size != 0) {
    obstacle = "its elements are not aligned";
  }
  WrapOptions options{memory.byte_strides, memory.byte_offset, std::move(owner), memory.read_only};
  for (int axis = 0; options.strides && axis < options.strides->size(); ++axis) {
    i64& stride = (*options.strides)[axis];
    if ((stride & (size - 1)) != 0 && memory.shape[axis] > 1)
      obstacle = "its strides are no multiple of its element size";
    stride >>= std::countr_zero(static_cast<u64>(size));
  }
  if (obstacle == nullptr && memory.trusted) {
    return wrap_trusted(memory.handle, memory.shape, memory.type, memory.device,
                        std::move(options));
  }
  if (obstacle == nullptr)
    return wrap(memory.handle, memory.shape, memory.type, memory.device, std::move(options));
  if (use != Use::input)
    fail("the {} cannot be used in place: {}", use == Use::output ? "output" : "array", obstacle);
  return copy_bytes(memory, std::move(options.owner));
}

std::optional<DType> buffer_type(std::string_view format, i64 size) {
  if (format.find_first_of("@=<>!") == 0) format.remove_prefix(1);
  const auto among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  const std::optional<Kind> kind = among("fde")                       ? Kind::real
                                   : among("bhilqn")                  ? Kind::signed_integer
                                   : among("BHILQNc")                 ? Kind::unsigned_integer
                                   : among("?")                       ? Kind::boolean
                                   : format == "Zf" || format == "Zd" ? std::optional(Kind::complex)
                                                                      : std::nullopt;
  if (!kind) return std::nullopt;
  for (const DType type : all_types) {
    if (kind_of(type) == *kind && size_of(type) == size) return type;
  }
  return std::nullopt;
}

Dims dims_of(const i64* values, int count) {
  Dims dims;
  for (int i = 0; i < count; ++i) dims.push_back(values[i]);
  return dims;
}

std::optional<Array> from_buffer(nb::handle object, Use use) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Py_buffer& buffer = *view;
  std::shared_ptr<void> owner(view.release(), Origin{[](void* resource) {
                                PyBuffer_Release(static_cast<Py_buffer*>(resource));
                                delete static_cast<Py_buffer*>(resource);
                              }});
  const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  const auto type = buffer_type(format, buffer.itemsize);
  if (!type) return std::nullopt;
  Description memory{buffer.buf, *type, Device(), dims_of(buffer.shape, buffer.ndim), std::nullopt};
  if (buffer.strides != nullptr) memory.byte_strides = dims_of(buffer.strides, buffer.ndim);
  memory.read_only = buffer.readonly != 0;
  memory.swapped = format[0] == '>' || format[0] == '!';
  return share(memory, std::move(owner), use);
}

Device device_of(dlpack::Device given) {
  static std::map<std::pair<int, int>, Device> known;  // guarded by the GIL
  const std::pair<int, int> key(given.type, given.index);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  return known[key] = without_gil([&] { return device(dlpack::name_of(given)); });
}

template <class Managed>
Array from_managed(Managed* managed, Origin origin, bool read_only, Use use) {
  origin.release = [](void* resource) {
    auto* held = static_cast<Managed*>(resource);
    if (held->deleter != nullptr) held->deleter(held);
  };
  std::shared_ptr<void> owner(managed, origin);
  if constexpr (std::is_same_v<Managed, dlpack::Managed>) {
    if (managed->version.major != 1)
      fail("DLPack version {} is not supported", managed->version.major);
    read_only = read_only || (managed->flags & Managed::read_only) != 0;
    if ((managed->flags & Managed::is_copied) != 0 && use != Use::input)
      fail("the array's library will not share it in place");
  }
  const dlpack::Tensor& tensor = managed->tensor;
  const DType type = dlpack::from_dlpack(tensor.dtype);
  Description memory{tensor.data,
                     type,
                     device_of(tensor.device),
                     dims_of(tensor.shape, tensor.ndim),
                     std::nullopt,
                     static_cast<i64>(tensor.byte_offset),
                     read_only};
  memory.trusted = memory.device.backend() != Backend::opencl;
  if (tensor.strides != nullptr) {
    memory.byte_strides = dims_of(tensor.strides, tensor.ndim);
    // CuPy divides a negative stride as an unsigned number. Multiplying modulo 2^64 undoes that.
    for (i64& stride : *memory.byte_strides)
      stride = static_cast<i64>(static_cast<u64>(stride) * static_cast<u64>(size_of(type)));
  }
  return share(memory, std::move(owner), use);
}

template <class Managed>
std::optional<Array> from_capsule(nb::handle capsule, nb::handle stream_function,
                                  nb::handle torch_tensor, bool read_only, Use use) {
  if (PyCapsule_IsValid(capsule.ptr(), Managed::capsule_name) == 0) return std::nullopt;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::capsule_name));
  PyCapsule_SetName(capsule.ptr(), Managed::used_capsule_name);
  return from_managed(managed,
                      {.stream_function = new_reference(stream_function),
                       .torch_tensor = new_reference(torch_tensor)},
                      read_only, use);
}

/// The C exchange API of a PyTorch tensor type, else null. The answer is kept for the last type.
const dlpack::ExchangeApi* torch_exchange(nb::handle object) {
  static nb::handle last_type;
  static const dlpack::ExchangeApi* last_api = nullptr;
  if (object.type().is(last_type)) return last_api;
  const nb::object capsule = helper("_foreign", "torch_exchange_api")(object.type());
  if (capsule.is_none()) return nullptr;
  const auto* api =
      static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api == nullptr) throw nb::python_error();
  if (api->version.major != 1) return nullptr;
  last_type = object.type().inc_ref();
  return last_api = api;
}

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

/// Returns nothing if _foreign.py must handle the tensor.
std::optional<Array> from_torch(nb::handle tensor, const dlpack::ExchangeApi& api, Use use) {
  static const nb::handle requires_grad = interned("requires_grad");
  static const nb::handle is_neg = interned("is_neg");
  static const nb::handle is_conj = interned("is_conj");
  if (tensor.attr(requires_grad).is(Py_True) || tensor.attr(is_neg)().is(Py_True))
    return std::nullopt;
  dlpack::Managed* managed = nullptr;
  if (api.managed_from_object(tensor.ptr(), &managed) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  Array array =
      from_managed(managed, {.exchange = &api, .torch_tensor = new_reference(tensor)}, false, use);
  if (is_complex(array.dtype()) && tensor.attr(is_conj)().is(Py_True)) return std::nullopt;
  return array;
}

/// Returns nothing if the buffer would misrepresent the object. A masked array's buffer lacks the
/// mask, and NumPy shows some scalars, such as dates and bfloat16, as a row of bytes.
std::optional<Array> from_faithful_buffer(nb::handle object, Use use) {
  if (is_masked_array(object)) return std::nullopt;
  std::optional<Array> array = from_buffer(object, use);
  const bool is_scalars_bytes = array && array->dtype() == DType::uint8 && array->ndim() > 0 &&
                                is_numpy_scalar(object) && !PyBytes_Check(object.ptr());
  if (is_scalars_bytes) array.reset();
  return array;
}

}  // namespace

Array to_array(nb::handle object, Use use) {
  if (nb::isinstance<Array>(object)) return nb::cast<const Array&>(object);
  std::optional<Array> array;
  if (PyObject_CheckBuffer(object.ptr()) != 0) {
    array = from_faithful_buffer(object, use);
  } else if (const auto* api = torch_exchange(object)) {
    array = from_torch(object, *api, use);
  }
  if (array) return std::move(*array);
  return nb::cast<Array>(helper("_foreign", "as_array")(object, static_cast<int>(use)));
}

std::optional<Stream> library_stream(const Array& array) {
  const Origin* origin = array.device().backend() == Backend::cuda ? origin_of(array) : nullptr;
  if (origin == nullptr) return std::nullopt;
  void* native = nullptr;
  if (origin->exchange != nullptr) {
    if (origin->exchange->current_stream(dlpack::cuda, array.device().index(), &native) != 0)
      throw nb::python_error();
  } else if (origin->stream_function != nullptr) {
    native = PyLong_AsVoidPtr(nb::handle(origin->stream_function)().ptr());
  } else {
    return std::nullopt;
  }
  return Stream(array.device(), native);
}

void note_write(const Array& array) {
  const Origin* origin = origin_of(array);
  if (origin == nullptr || origin->torch_tensor == nullptr) return;
  static const nb::handle increment_version =
      helper("_foreign", "torch_version_counter")().release();
  increment_version(nb::handle(origin->torch_tensor));
}

void bind_import(nb::module_& module) {
  module.def(
      "_from_dlpack",
      [](const Anything& capsule, int use, bool read_only, const Anything& stream,
         const Anything& tensor) {
        auto array = from_capsule<dlpack::Managed>(capsule, stream, tensor, read_only, Use(use));
        if (!array)
          array = from_capsule<dlpack::LegacyManaged>(capsule, stream, tensor, read_only, Use(use));
        if (!array) fail<TypeError>("__dlpack__ did not give an unused DLPack capsule");
        // A producer without a current stream has made the default one wait for its work.
        if (stream.is_none()) take_over(*array, Stream(array->device()));
        return *array;
      },
      "capsule"_a, "use"_a, "read_only"_a = false, "current_stream"_a = nb::none(),
      "torch_tensor"_a = nb::none());

  module.def(
      "_from_pointer",
      [](const Anything& owner, int use, u64 pointer, const DTypeLike& type,
         const DeviceLike& device, const Ints& shape, const Ints& byte_strides, bool read_only,
         bool swapped, const Anything& stream) {
        Description memory{std::bit_cast<void*>(pointer),
                           to_dtype(type),
                           to_device(device),
                           to_dims("shape", shape),
                           std::nullopt,
                           0,
                           read_only,
                           swapped};
        if (!byte_strides.is_none()) memory.byte_strides = to_dims("strides", byte_strides);
        if (memory.byte_strides && memory.byte_strides->size() != memory.shape.size())
          fail("the strides do not match the shape");
        const Origin origin{.release = [](void* held) { Py_DECREF(static_cast<PyObject*>(held)); },
                            .stream_function = new_reference(stream)};
        return share(memory, {new_reference(owner), origin}, Use(use));
      },
      "owner"_a, "use"_a, "pointer"_a, "dtype"_a, "device"_a, "shape"_a, "byte_strides"_a.none(),
      "read_only"_a, "swapped"_a, "current_stream"_a = nb::none());
}

}  // namespace sennit::python
