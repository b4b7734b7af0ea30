// Arithmetic that is written once for real and complex numbers.
#pragma once

#include <complex>

namespace sennit::cpu {

/// Multiplies by the textbook formula. `std::complex`'s operator would call a library function to
/// handle infinities.
template <class T>
T times(T a, T b) {
  if constexpr (std::is_arithmetic_v<T>) {
    return a * b;
  } else {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
}

/// Multiplies by `alpha` or `beta`. A real factor scales each part separately, since a complex
/// product would turn an infinite part into a NaN.
template <class T>
T scaled(T factor, T value) {
  if constexpr (!std::is_arithmetic_v<T>) {
    if (factor.imag() == 0) return factor.real() * value;
  }
  return times(factor, value);
}

template <class T>
T conjugate(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

}  // namespace sennit::cpu
