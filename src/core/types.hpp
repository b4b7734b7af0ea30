// What the library knows about each element type.
#pragma once

#include <array>
#include <string_view>

#include "core/integers.hpp"
#include "sennit/dtype.hpp"
#include "sennit/scalar.hpp"

namespace sennit {

enum class Kind : u8 { boolean, signed_integer, unsigned_integer, real, complex };

struct TypeInfo {
  std::string_view name;
  Kind kind;
  i64 size;
};

inline constexpr std::array<TypeInfo, 17> type_table{{
    {"bool", Kind::boolean, 1},
    {"int8", Kind::signed_integer, 1},
    {"int16", Kind::signed_integer, 2},
    {"int32", Kind::signed_integer, 4},
    {"int64", Kind::signed_integer, 8},
    {"uint8", Kind::unsigned_integer, 1},
    {"uint16", Kind::unsigned_integer, 2},
    {"uint32", Kind::unsigned_integer, 4},
    {"uint64", Kind::unsigned_integer, 8},
    {"float8_e4m3fn", Kind::real, 1},
    {"float8_e5m2", Kind::real, 1},
    {"float16", Kind::real, 2},
    {"bfloat16", Kind::real, 2},
    {"float32", Kind::real, 4},
    {"float64", Kind::real, 8},
    {"complex64", Kind::complex, 8},
    {"complex128", Kind::complex, 16},
}};

inline constexpr auto all_types = [] {
  std::array<DType, type_table.size()> types{};
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = static_cast<DType>(i);
  return types;
}();

constexpr const TypeInfo& info(DType type) { return type_table[static_cast<std::size_t>(type)]; }
constexpr i64 size_of(DType type) { return info(type).size; }
constexpr Kind kind_of(DType type) { return info(type).kind; }
constexpr bool is_complex(DType type) { return kind_of(type) == Kind::complex; }
/// Whether the type is a floating-point one, real or complex.
constexpr bool is_floating(DType type) { return kind_of(type) >= Kind::real; }
constexpr bool is_integer(DType type) { return !is_floating(type) && type != DType::bool_; }
constexpr bool is_narrow_float(DType type) { return is_floating(type) && size_of(type) < 4; }

/// Returns the type of a complex number's parts. Any other type is returned unchanged.
constexpr DType part_of(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::complex64 ? DType::float32 : DType::float64;
}

/// Whether float32 holds every value of the type, or of its parts, exactly.
constexpr bool fits_float32(DType type) {
  return size_of(part_of(type)) <= (is_floating(type) ? 4 : 2);
}

/// The type that stores bytes without interpreting them, for sizes 1, 2, 4, 8 and 16.
constexpr DType raw_type(i64 size) {
  using enum DType;
  return size == 1   ? uint8
         : size == 2 ? uint16
         : size == 4 ? uint32
         : size == 8 ? uint64
                     : complex128;
}

/// Calls `visit` with an element size as a compile-time constant.
template <class Visitor>
void visit_size(i64 size, const Visitor& visit) {
  switch (size) {
    case 1: return visit(std::integral_constant<i64, 1>());
    case 2: return visit(std::integral_constant<i64, 2>());
    case 4: return visit(std::integral_constant<i64, 4>());
    case 8: return visit(std::integral_constant<i64, 8>());
    default: return visit(std::integral_constant<i64, 16>());
  }
}

/// The type that holds a scalar exactly.
DType dtype_of(const Scalar& scalar);
std::complex<double> to_complex(const Scalar& scalar);
std::string to_string(const Scalar& scalar);

}  // namespace sennit
