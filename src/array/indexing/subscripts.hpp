// NumPy's rules for a key that holds arrays.
#pragma once

#include <vector>

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::indexing {

/// An array in a key: integers that index one axis of a view, or a mask that covers one or more.
struct ArrayIndex {
  Array array;
  int view_axis;
  /// The same axis in the array that was indexed, for messages.
  int axis;

  bool is_mask() const { return array.dtype() == DType::bool_; }
};

/// A key, checked against an array and split into its basic part and its arrays.
struct ParsedKey {
  ParsedKey(const Array& x, const std::vector<Subscript>& key);

  /// The array after the basic indices are applied. The axes that arrays index are left whole.
  Array view;
  /// Each mask has the shape of the axes that it covers.
  std::vector<ArrayIndex> arrays;
  /// Whether a slice, an ellipsis or a new axis separates the key's arrays and integers. As in
  /// NumPy, their axes then come first in the result.
  bool is_separated = false;
};

/// A key reduced to one array of indices: it selects `take(source, indices, axis)`.
struct FlatKey {
  /// Waits for a GPU if there is a mask.
  explicit FlatKey(const ParsedKey& key);

  Dims result_shape() const;

  Array source;
  Array indices;
  int axis = 0;
  /// Whether the indices came from masks alone, and so are distinct and inside the axis.
  bool is_trusted = true;
};

/// Throws the IndexError for the first index of the key that is outside its axis.
void check_arrays_inside(const ParsedKey& key);

}  // namespace sennit::indexing
