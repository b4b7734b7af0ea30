// A number on the host.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <variant>

namespace sennit {

/// Any C++ number, held exactly. It is weakly typed: in an operation with arrays, it takes their
/// precision.
class Scalar {
 public:
  using Value = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;

  Scalar(bool value) : value_(value) {}
  template <std::signed_integral T>
  Scalar(T value) : value_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
  Scalar(T value) : value_(std::uint64_t{value}) {}
  Scalar(double value) : value_(value) {}
  template <std::floating_point T>
  Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}
  Scalar(const void*) = delete;  // a pointer would otherwise convert to bool

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace sennit
