// The constants of the CPU's exp. It is Sennit's own because softmax and the sigmoid make it the
// commonest slow function, and generated code can then compute it without a call.
//
// x is clamped, and split as n ln 2 + r with |r| <= ln 2 / 2. The result is 2^n times Taylor's
// series for exp(r). `vector_maths.cpp` and `x86_vectors.cpp` take the same steps, to get the same
// bits.
#pragma once

#include <array>
#include <limits>
#include <numbers>

namespace sennit::expr::host {

template <class T>
struct Exponential {
  static constexpr bool is_double = sizeof(T) == 8;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

  /// x is clamped to these bounds, at which exp gives 0 and infinity. Within them, 2^n can be split
  /// into two factors that are both normal numbers.
  static constexpr T lowest = is_double ? -1400 : -170;
  static constexpr T highest = is_double ? 710 : 89;

  static constexpr T log2_e = std::numbers::log2e_v<T>;
  /// Adding this rounds to a whole number, and leaves it in the low bits with twice the exponent's
  /// bias added.
  static constexpr T rounder =
      T(3ULL << (fraction_bits - 1)) + 2 * (std::numeric_limits<T>::max_exponent - 1);
  /// ln 2 in two parts. The first is short, so that its product with n is exact.
  static constexpr T ln2_high = is_double ? 0x1.62e42feep-1 : 0x1.63p-1;
  static constexpr T ln2_low = is_double ? 0x1.a39ef35793c76p-33 : -0x1.bd0106p-13;

  /// These are Taylor's coefficients, from the highest power down, for Horner's rule.
  static constexpr auto series = [] {
    std::array<T, is_double ? 14 : 8> coefficients{};
    double factorial = 1;
    for (std::size_t power = 0; power < coefficients.size();
         factorial *= static_cast<double>(++power))
      coefficients[coefficients.size() - 1 - power] = static_cast<T>(1 / factorial);
    return coefficients;
  }();
};

}  // namespace sennit::expr::host
