// A gather or a scatter as the back ends get it: one loop over three arrays.
#pragma once

#include "core/function_ref.hpp"
#include "primitives/gather.hpp"

namespace sennit::primitives {

/// What to do with an index outside the axis.
enum class Outside : u8 { report, clip, zero, skip };

/// The indexed array, its indices, and the dense array that is written from it or read into it.
/// Offsets and strides are in bytes, from each array's native handle.
struct Walk {
  /// The axes are sorted by `leading_strides`, and merged where they can be. None is reversed, and
  /// there is at least one.
  Walk(const Lookup& lookup, const Array& dense_array, const Dims& leading_strides);

  int rank() const { return shape.size(); }
  i64 count() const { return product(shape); }
  /// The bytes of the indexed array that some index could reach.
  Range reach() const;

  /// The walk in which one axis is limited to a range.
  Walk part(int axis, Range range) const;
  /// Calls `visit` for walks of at most this rank, which together make this one.
  void for_each_part(int most_axes, FunctionRef<void(const Walk&)> visit) const;
  /// Merges adjacent elements that share an index into wider ones, of up to 16 bytes. Their
  /// addresses stay multiples of their size if `aligned` is set.
  void widen_elements(bool aligned);

  const Array* indexed_array;
  const Array* index_array;
  const Array* dense_array;
  Dims shape;
  Placement indexed;
  Placement indices;
  Placement dense;
  /// The length and the stride of the axis that the indices select along.
  i64 length;
  i64 stride;
  /// The size in bytes of an element of the indexed array.
  i64 size;
};

/// Which way elements are copied.
enum class Direction : u8 { gather, scatter };

// The functions below that run a walk return false if an index is outside the axis and `outside` is
// `report`.

/// Copies elements in no fixed order, so in a scatter, those that go to the same place must be
/// equal.
bool move_on_cpu(Walk walk, Direction direction, Outside outside);
bool move_on_gpu(Walk walk, Direction direction, Outside outside);

/// Combines each dense element with the indexed one. Both have the same type, of 32 bits or more
/// unless they are replaced. Only one axis has indices that vary.
bool combine_on_cpu(Walk walk, Reduce reduce, Outside outside);

/// Whether `combine_with_atomics` takes this type.
bool has_atomics(DType type, Reduce reduce);
/// What is combined: the dense elements, or in a walk of one axis their positions along it.
enum class Terms : u8 { elements, positions };
/// Does what `combine_on_cpu` does on a GPU, for dense elements of any type.
bool combine_with_atomics(const Walk& walk, Reduce reduce, Outside outside,
                          Terms terms = Terms::elements);

}  // namespace sennit::primitives
