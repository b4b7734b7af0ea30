// A sparse matrix as a file has it.
#pragma once

#include "core/function_ref.hpp"
#include "sennit/sparse.hpp"

namespace sennit::io {

/// A file's entries, on the CPU, including those that its symmetry implies. The coordinates have
/// been validated, and have the `index_type` of their axes' lengths. The values may have any type.
struct FileEntries {
  Coo entries;
  Dims shape;
  /// Whether the file calls itself a vector. It is then one column.
  bool is_vector = false;
};

/// A callback that receives a file's entries in order, a piece at a time. There is at least one
/// piece, which may be empty, and each is valid only during the call. `done` is the fraction of the
/// entries that came before the piece.
using PieceTaker = FunctionRef<void(const FileEntries& piece, double done)>;

}  // namespace sennit::io
