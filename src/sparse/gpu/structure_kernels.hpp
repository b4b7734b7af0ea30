// Launching the kernels that build and combine structures.
#pragma once

#include "primitives/gpu/tile_kernels.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

#include "sparse/gpu/structure_arguments.h"

/// Each kernel is in a file of its name, except that each `count_` and `list_` pair shares a file.
enum class StructureKernel : u8 {
  expand_rows,
  locate,
  copy_rows,
  match_entries,
  merge_entries,
  cut_rows,
  encode_pages,
  place_pages,
  decode_pages,
  count_hashed,
  list_hashed,
  count_windowed,
  list_windowed,
  count_merged,
  list_merged,
  sum_products,
};

struct StructureVariant {
  /// The index types are those of `a`. `value` must be a working type if the kernel does
  /// arithmetic.
  StructureVariant(StructureKernel kernel, const Structure& a, DType value = DType::uint32);

  gpu::Source source() const;

  StructureKernel kernel;
  primitives::GroupShape group;
  DType offset;
  DType column;
  DType row;
  DType value;
  /// The kernel's OPTION macro, which its file explains. Depending on the kernel, it is the entries
  /// in a lane of the packed format, whether a merge subtracts, the base-2 logarithm of the threads
  /// that share barriers (teams.h), or the rows that a thread merges at once (merge_rows.cl).
  u8 option = 0;
};

/// Gives these kernels an input that starts at the start of its buffer, since they take no byte
/// offsets. The rare array that has an offset is copied.
class Whole {
 public:
  Whole(const Array& array) : array_(array.byte_offset() == 0 ? array : copy(array)) {}
  operator const Array*() const { return &array_; }

 private:
  Array array_;
};

inline void launch_structure(const StructureVariant& variant, i64 groups,
                             std::initializer_list<const Array*> reads,
                             std::initializer_list<const Array*> writes,
                             const StructureArguments& arguments) {
  primitives::launch_tiles(variant, groups, reads, writes, arguments,
                           1 << variant.group.log_threads);
}

}  // namespace sennit::sparse
