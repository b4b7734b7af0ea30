// The structures of DLPack 1.3 that Sennit reads and writes.
#pragma once

#include <optional>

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

constexpr std::optional<DType> from_dlpack(DataType given) {
  for (const DType type : all_types) {
    if (to_dlpack(type) == given) return type;
  }
  return std::nullopt;
}

}  // namespace sennit::dlpack
