// Writing arrays, shapes, types and devices to streams.
#pragma once

#include <concepts>
#include <ostream>

#include "sennit/expr.hpp"

namespace sennit {

namespace detail {

template <class T>
concept HasElements = std::derived_from<T, Array> || std::same_as<T, Expr>;
template <class T>
concept HasName = std::same_as<T, Dims> || std::same_as<T, DType> || std::same_as<T, Device>;

SENNIT_API void print(std::ostream& stream, const Array& array);

}  // namespace detail

// These are templates, so that a program's own operator is preferred to them.

/// Prints nested rows, with numbers in the stream's format. If there are over 1000 elements, only
/// the first and last three along each axis are shown, and only those leave the device.
template <detail::HasElements T>
std::ostream& operator<<(std::ostream& stream, const T& array) {
  detail::print(stream, array);
  return stream;
}

template <detail::HasName T>
std::ostream& operator<<(std::ostream& stream, const T& value) {
  return stream << to_string(value);
}

}  // namespace sennit
