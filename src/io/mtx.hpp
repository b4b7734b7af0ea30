// The Matrix Market format.
#pragma once

#include <variant>

#include "io/entries.hpp"
#include "io/streams.hpp"

namespace sennit::io {

/// Reads a dense array from an "array" file, or entries from a "coordinate" file. Values are int64,
/// uint64, float64 or complex128.
std::variant<Array, FileEntries> read_mtx(Input& input);
/// Like `read_mtx`, but entries go to `take` and are not kept, so only an "array" file has a
/// result.
std::optional<Array> read_mtx_in_pieces(Input& input, PieceTaker take);

void write_mtx(Output& output, const Array& array);
void write_mtx(Output& output, const Coo& entries, const Dims& shape);

}  // namespace sennit::io
