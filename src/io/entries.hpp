// A sparse matrix as a file has it.
#pragma once

#include "sennit/sparse.hpp"

namespace sennit::io {

/// Valid coordinates on the CPU, in the `index_type` of their axes' lengths. The values may have
/// any type. They include those that a file's symmetry implies.
struct FileEntries {
  Coo entries;
  Dims shape;
  /// Whether the file calls itself a vector. It is then one column.
  bool is_vector = false;
};

}  // namespace sennit::io
