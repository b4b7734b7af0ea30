// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <optional>

#include "io/streams.hpp"
#include "sennit/array.hpp"

namespace sennit::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// `untyped` is the type of a file that stores only an element size.
Array read_npy(Input& input, std::optional<DType> untyped);
void write_npy(Output& output, const Array& array);

}  // namespace sennit::io
