// The Matrix Market format.
#pragma once

#include <variant>

#include "io/entries.hpp"
#include "io/streams.hpp"

namespace sennit::io {

/// An array file gives a dense array. Values are int64, uint64, float64 or complex128.
std::variant<Array, FileEntries> read_mtx(Input& input);

void write_mtx(Output& output, const Array& array);
void write_mtx(Output& output, const Coo& entries, const Dims& shape);

}  // namespace sennit::io
