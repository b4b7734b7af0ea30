#include "core/types.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace sennit {
namespace {

DType promote_integers(DType a, DType b) {
  if (kind_of(a) == kind_of(b)) return size_of(a) >= size_of(b) ? a : b;
  if (kind_of(a) == Kind::unsigned_integer) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  switch (b) {
    case DType::uint8: return DType::int16;
    case DType::uint16: return DType::int32;
    case DType::uint32: return DType::int64;
    default: return DType::float64;
  }
}

}  // namespace

DType dtype(std::string_view name) {
  std::string known;
  for (const DType type : all_types) {
    if (info(type).name == name) return type;
    known += (known.empty() ? "" : ", ") + to_string(type);
  }
  fail<TypeError>("unknown type '{}'; the types are {}", name, known);
}

std::string to_string(DType type) { return std::string(info(type).name); }

i64 itemsize(DType type) { return size_of(type); }

DType result_type(DType a, DType b) {
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (a == b || b == DType::bool_) return a;
  if (!is_floating(a)) return promote_integers(a, b);
  if (size_of(a) == 2 && is_integer(b) && size_of(b) == 1) return a;
  const bool single = fits_float32(a) && fits_float32(b);
  if (is_complex(a)) return single ? DType::complex64 : DType::complex128;
  return single ? DType::float32 : DType::float64;
}

// Promotion starts from a type of the highest kind. If two integers were promoted together first,
// they could widen past a float that holds each of them.
DType result_type(const std::vector<DType>& types) {
  if (types.empty()) fail("result_type: there must be one type at least");
  DType result = std::ranges::max(types, {}, kind_of);
  for (const DType type : types) result = result_type(result, type);
  return result;
}

DType dtype_of(const Scalar& scalar) {
  return std::visit([]<class T>(const T&) { return dtype_of<T>(); }, scalar.value());
}

std::complex<double> to_complex(const Scalar& scalar) {
  return std::visit([](const auto& value) { return std::complex<double>(value); }, scalar.value());
}

std::string to_string(const Scalar& scalar) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (is_complex(dtype_of<T>())) {
          return fmt::format("({}{:+}j)", value.real(), value.imag());
        } else {
          return fmt::format("{}", value);
        }
      },
      scalar.value());
}

}  // namespace sennit
