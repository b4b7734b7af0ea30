// The structures of DLPack 1.3 that Sennit reads and writes.
#pragma once

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "core/types.hpp"

namespace sennit::dlpack {

enum DeviceType : i32 { cpu = 1, cuda = 2, cuda_host = 3, opencl = 4, cuda_managed = 13 };

struct Device {
  DeviceType type;
  i32 index;
};

struct DataType {
  u8 code;
  u8 bits;
  u16 lanes;
  friend bool operator==(const DataType&, const DataType&) = default;
};

struct Tensor {
  void* data;
  Device device;
  i32 ndim;
  DataType dtype;
  i64* shape;
  i64* strides;
  u64 byte_offset;
};

struct Version {
  u32 major = 1;
  u32 minor = 3;
};

struct LegacyManaged {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_capsule_name = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(LegacyManaged*);
};

struct Managed {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_capsule_name = "used_dltensor_versioned";
  static constexpr u64 read_only = 1;
  static constexpr u64 is_copied = 2;

  Version version;
  void* context;
  void (*deleter)(Managed*);
  u64 flags;
  Tensor tensor;
};

/// The table behind `__dlpack_c_exchange_api__`. Its functions return 0, or set a Python error.
struct ExchangeApi {
  Version version;
  void* previous;
  void* allocate;
  int (*managed_from_object)(void* object, Managed** out);
  void* managed_to_object;
  void* tensor_from_object;
  int (*current_stream)(DeviceType type, i32 index, void** out);
};

constexpr DataType to_dlpack(DType type) {
  constexpr u8 codes_by_kind[] = {6, 0, 1, 2, 5};
  const u8 code = type == DType::bfloat16        ? 4
                  : type == DType::float8_e4m3fn ? 10
                  : type == DType::float8_e5m2   ? 12
                                                 : codes_by_kind[static_cast<int>(kind_of(type))];
  return {code, static_cast<u8>(8 * size_of(type)), 1};
}

inline DType from_dlpack(DataType given) {
  for (const DType type : all_types) {
    if (to_dlpack(type) == given) return type;
  }
  fail<TypeError>("Sennit has no type for DLPack's code {} with {} bits", given.code,
                  given.bits * given.lanes);
}

inline Device to_dlpack(const sennit::Device& device) {
  return {device.backend() == Backend::cpu    ? cpu
          : device.backend() == Backend::cuda ? cuda
                                              : opencl,
          device.index()};
}

/// The name that Sennit knows the device by.
inline std::string name_of(Device given) {
  if (given.type == cpu || given.type == cuda_host) return "cpu";
  if (given.type != cuda && given.type != cuda_managed && given.type != opencl)
    fail("Sennit has no back end for DLPack's device type {}", static_cast<int>(given.type));
  return fmt::format("{}:{}", given.type == opencl ? "opencl" : "cuda", given.index);
}

/// A Managed or LegacyManaged tensor that keeps the array alive until its deleter is called.
template <class ManagedTensor>
ManagedTensor* export_array(const Array& array, bool is_copy) {
  struct Export {
    Array array;
    Dims strides;
    ManagedTensor managed{};
  };
  auto* exported = new Export{array, array.strides()};
  for (int axis = 0; axis < array.ndim(); ++axis) {
    // Some consumers refuse a negative stride even where it is never used.
    if (array.shape(axis) <= 1) exported->strides[axis] = std::abs(array.strides()[axis]);
  }
  ManagedTensor& managed = exported->managed;
  const Device device = to_dlpack(array.device());
  // Many consumers ignore `byte_offset`, so it is added to the pointer. An OpenCL handle is not a
  // pointer, and has to keep its offset.
  const bool is_pointer = device.type != opencl;
  managed.tensor = {is_pointer ? bytes_of(array) : array.native_handle(),
                    device,
                    array.ndim(),
                    to_dlpack(array.dtype()),
                    const_cast<i64*>(exported->array.shape().begin()),
                    exported->strides.begin(),
                    is_pointer ? 0 : static_cast<u64>(array.byte_offset())};
  managed.context = exported;
  managed.deleter = [](ManagedTensor* self) { delete static_cast<Export*>(self->context); };
  if constexpr (std::is_same_v<ManagedTensor, Managed>)
    managed.flags =
        (array.read_only() ? Managed::read_only : 0) | (is_copy ? Managed::is_copied : 0);
  return &managed;
}

}  // namespace sennit::dlpack
