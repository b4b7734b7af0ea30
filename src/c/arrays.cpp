// The C interface's devices, arrays and copies.
#include <mutex>

#include "c/handles.hpp"
#include "runtime/dlpack.hpp"

using namespace sennit;
using c::create;
using c::device_of;
using c::guarded;
using c::required;

namespace {

static_assert(SENNIT_COMPLEX128 == static_cast<int>(DType::complex128) &&
              SENNIT_FLOAT16 == static_cast<int>(DType::float16));

const sennit_device* handle_of(const Device& device) {
  static std::mutex mutex;
  static auto& handles = *new std::map<const void*, sennit_device>;
  const std::scoped_lock lock(mutex);
  return &handles.try_emplace(&device.state(), sennit_device{device, to_string(device)})
              .first->second;
}

DType checked_type(sennit_dtype dtype) {
  if (dtype < SENNIT_BOOL || dtype > SENNIT_COMPLEX128)
    fail<TypeError>("there is no type with the number {}", dtype);
  return static_cast<DType>(dtype);
}

Dims checked_dims(i32 ndim, const i64* values) {
  if (ndim < 0 || ndim > max_rank) fail("an array has from 0 to {} axes, not {}", max_rank, ndim);
  Dims dims;
  for (int axis = 0; axis < ndim; ++axis) dims.push_back((&required(values, "shape"))[axis]);
  return dims;
}

std::optional<Dims> optional_dims(i32 ndim, const i64* values) {
  return values != nullptr ? std::optional(checked_dims(ndim, values)) : std::nullopt;
}

}  // namespace

sennit_status sennit_device_count(int32_t* count) {
  return guarded([&] { required(count, "count") = static_cast<i32>(devices().size()); });
}

sennit_status sennit_device_at(int32_t index, const sennit_device** device) {
  return guarded([&] {
    required(device, "device") = nullptr;
    const std::vector<Device> all = devices();
    if (index < 0 || index >= std::ssize(all))
      fail("there is no device {}, since there are {}", index, all.size());
    *device = handle_of(all[index]);
  });
}

sennit_status sennit_device_named(const char* name, const sennit_device** device) {
  return guarded([&] {
    required(device, "device") = nullptr;
    const std::string_view text = &required(name, "name");
    *device = handle_of(text == "default" ? default_device() : sennit::device(text));
  });
}

const char* sennit_device_name(const sennit_device* device) {
  return device != nullptr ? device->name.c_str() : "cpu";
}

sennit_status sennit_synchronize(const sennit_device* device) {
  return guarded([&] { synchronize(device_of(device)); });
}

sennit_status sennit_array_zeros(int32_t ndim, const int64_t* shape, sennit_dtype dtype,
                                 const sennit_device* device, sennit_array** array) {
  return create(array, [&] {
    return zeros(checked_dims(ndim, shape), checked_type(dtype), device_of(device));
  });
}

sennit_status sennit_array_wrap(void* data, int32_t ndim, const int64_t* shape,
                                const int64_t* strides, sennit_dtype dtype,
                                const sennit_device* device, sennit_array** array) {
  return create(array, [&] {
    return wrap(data, checked_dims(ndim, shape), checked_type(dtype), device_of(device),
                {.strides = optional_dims(ndim, strides)});
  });
}

void sennit_array_free(sennit_array* array) { delete array; }

int32_t sennit_array_ndim(const sennit_array* array) {
  return array != nullptr ? array->array.ndim() : -1;
}

const int64_t* sennit_array_shape(const sennit_array* array) {
  return array != nullptr ? array->array.shape().begin() : nullptr;
}

const int64_t* sennit_array_strides(const sennit_array* array) {
  return array != nullptr ? array->array.strides().begin() : nullptr;
}

sennit_dtype sennit_array_dtype(const sennit_array* array) {
  return array != nullptr ? static_cast<sennit_dtype>(array->array.dtype()) : -1;
}

const sennit_device* sennit_array_device(const sennit_array* array) {
  const sennit_device* device = nullptr;
  if (array != nullptr) guarded([&] { device = handle_of(array->array.device()); });
  return device;
}

void* sennit_array_data(const sennit_array* array) {
  const bool has_address = array != nullptr && array->array.device().backend() != Backend::opencl;
  return has_address ? bytes_of(array->array) : nullptr;
}

sennit_status sennit_array_hand_over(const sennit_array* array, void* stream) {
  return guarded([&] {
    const Array& shared = required(array, "array").array;
    hand_over(shared, Stream(shared.device(), stream));
  });
}

sennit_status sennit_array_take_over(const sennit_array* array, void* stream) {
  return guarded([&] {
    const Array& shared = required(array, "array").array;
    take_over(shared, Stream(shared.device(), stream));
  });
}

sennit_status sennit_array_from_dlpack(DLManagedTensorVersioned* tensor, sennit_array** array) {
  return guarded([&] {
    if (array != nullptr) *array = nullptr;
    const std::shared_ptr<dlpack::Managed> owner(
        &required(reinterpret_cast<dlpack::Managed*>(tensor), "tensor"), [](dlpack::Managed* held) {
          if (held->deleter != nullptr) held->deleter(held);
        });
    if (owner->version.major != 1) fail("DLPack version {} is not supported", owner->version.major);
    const auto& [data, place, ndim, dtype, shape, strides, byte_offset] = owner->tensor;
    sennit_array*& result = required(array, "array");
    result = new sennit_array{wrap(data, checked_dims(ndim, shape), dlpack::from_dlpack(dtype),
                                   device(dlpack::name_of(place)),
                                   {optional_dims(ndim, strides), static_cast<i64>(byte_offset),
                                    owner, (owner->flags & dlpack::Managed::read_only) != 0})};
  });
}

sennit_status sennit_array_to_dlpack(const sennit_array* array, DLManagedTensorVersioned** tensor) {
  return guarded([&] {
    required(tensor, "tensor") = nullptr;
    *tensor = reinterpret_cast<DLManagedTensorVersioned*>(
        dlpack::export_array<dlpack::Managed>(required(array, "array").array, false));
  });
}

sennit_status sennit_copy(const sennit_array* source, sennit_array* out, double scale) {
  return guarded([&] {
    copy(required(source, "source").array, required(out, "out").array, {.scale = scale});
  });
}
