// Putting entries into canonical order, and summing duplicates.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

/// The permutation and the sums that turn a caller's list of values into a matrix's stored values.
struct Assembly {
  /// The length of the list.
  i64 count;
  /// The list's positions, in the order of storage. It is absent if the list is already in that
  /// order.
  std::optional<Array> order = std::nullopt;
  /// Where each stored value's terms start in that order. It is absent if there are no duplicates.
  std::optional<Array> starts = std::nullopt;

  /// Computes the stored values, in a type that converts to `type`. The result may be `values`
  /// itself.
  Array apply(const Array& values, DType type) const;
  Assembly to(const Device& device) const {
    return {count, moved_to(order, device), moved_to(starts, device)};
  }
};

/// A canonical structure, and how its values come from those of the entries that it was made of.
struct Assembled {
  Structure structure;
  Assembly assembly;
};

/// These three functions wait for a GPU.
bool is_canonical(const Structure& a);
Assembled assemble(const Structure& a);
/// The coordinates must be valid, plain, and in the `index_type` of their axes' lengths.
Assembled assemble(const Array& rows, const Array& columns, const Dims& shape);

}  // namespace sennit::sparse
