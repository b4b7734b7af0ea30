// Element types.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "sennit/export.hpp"

namespace sennit {

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float8_e4m3fn,
  float8_e5m2,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

/// The type that has this name in NumPy or ml_dtypes, such as "float16".
SENNIT_API DType dtype(std::string_view name);
SENNIT_API std::string to_string(DType type);

/// The size of one element in bytes.
SENNIT_API std::int64_t itemsize(DType type);

/// The type that two operands promote to.
SENNIT_API DType result_type(DType a, DType b);
/// The type that one or more operands promote to, whatever their order. Each integer type is
/// promoted with the floats directly, not with the other integers first.
SENNIT_API DType result_type(const std::vector<DType>& types);

/// The element type that stores the C++ type `T`.
template <class T>
constexpr DType dtype_of() {
  using enum DType;
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  } else if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "no Sennit type stores this C++ type");
    return complex128;
  }
}

}  // namespace sennit
