// Converting adjacent elements on the CPU.
#pragma once

#include <array>
#include <cstddef>

#include "core/conversion.hpp"

namespace sennit::cpu {

/// Converts elements by way of the conversion's carrier type, in a small buffer, so that each type
/// needs only a loop into the carrier and a loop out of it. Run it with ExactFloats in force.
class Converter {
 public:
  explicit Converter(const Conversion& conversion);

  /// The ranges need no alignment. They may be the same range, but must not overlap otherwise.
  void operator()(const std::byte* src, std::byte* out, i64 count) const;

  using Step = void (*)(const std::byte* src, std::byte* out, i64 count, double scale);

  /// These are the loops into and out of the carrier type. One that is not needed is null.
  struct Steps {
    Step into_carrier = nullptr;
    Step from_carrier = nullptr;
  };

 private:
  Conversion conversion_;
  Steps steps_;
};

/// This has room for the bytes of one element of any type.
using Element = std::array<std::byte, 16>;

/// Converts a scalar to an element of `type`. Throws if it is outside an integer type's range.
Element to_element(std::string_view operation, const Scalar& scalar, DType type);

}  // namespace sennit::cpu
