// The Matrix Market format.
#pragma once

#include <variant>

#include "io/streams.hpp"
#include "sennit/sparse.hpp"

namespace sennit::io {

/// A coordinate file's entries, with those that symmetry implies.
struct MtxEntries {
  Coo entries;
  Dims shape;
  /// Whether the file calls itself a vector. It is then one column.
  bool is_vector;
};

/// An array file gives a dense array. Values are int64, uint64, float64 or complex128.
std::variant<Array, MtxEntries> read_mtx(Input& input);

void write_mtx(Output& output, const Array& array);
void write_mtx(Output& output, const Coo& entries, const Dims& shape);

}  // namespace sennit::io
