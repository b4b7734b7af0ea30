// NumPy's rules for a key that holds arrays.
#pragma once

#include <vector>

#include "core/storage.hpp"
#include "sennit/selection.hpp"

namespace sennit::indexing {

/// An array of integers on one axis of a view, or a mask on as many as it has, and at least one.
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

  /// The array under the basic part. The axes that arrays index are whole.
  Array view;
  /// A mask has the shape of its axes.
  std::vector<ArrayIndex> arrays;
  /// Whether slices keep the arrays and integers apart, so that their axes come first.
  bool is_separated = false;
};

/// The same elements as `take` would read from `source` with one array of indices.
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
