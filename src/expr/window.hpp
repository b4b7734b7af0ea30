// A view of a computed value, which can be moved onto the operands that the value is computed from.
#pragma once

#include <optional>

#include "core/storage.hpp"

namespace sennit::expr {

class Window {
 public:
  /// `view` shows some elements of a row-major array of the shape `whole`.
  Window(const Dims& whole, const Array& view);

  /// Applies the view to an operand that broadcasts to the whole. Returns nothing if the window
  /// merges axes that are not adjacent in the operand's memory.
  std::optional<Array> onto(const Array& operand) const;
  /// Whether the window merges axes, in which case `onto` can fail.
  bool merges_axes() const;
  i64 size() const { return product(shape_); }

  friend bool operator<(const Window& a, const Window& b);

 private:
  struct Layout {
    i64 offset = 0;
    Dims strides;
  };

  std::optional<Layout> locate(const Dims& lengths, const Dims& strides) const;

  Dims whole_;
  Dims shape_;
  /// The strides and the offset count row-major positions in the whole.
  Dims strides_;
  i64 offset_;
};

}  // namespace sennit::expr
