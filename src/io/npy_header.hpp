// The dictionary at the top of a .npy file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sennit/dims.hpp"
#include "sennit/dtype.hpp"

namespace sennit::io {

struct NpyHeader {
  DType type = DType::float64;
  bool big_endian = false;
  bool fortran_order = false;
  Dims shape;
};

/// What to make of elements that are not numbers of a known type.
struct NpyTypes {
  /// The type to assume for a file that stores only an element size.
  std::optional<DType> untyped = std::nullopt;
  /// Whether strings are read, as their characters' codes along a last axis.
  bool allows_text = false;
};

/// Parses the dictionary. Its ValueErrors do not name the file, so the caller must add the name.
NpyHeader parse_npy_header(std::string_view text, const NpyTypes& types);

/// The header of a little-endian, row-major array.
std::string format_npy_header(DType type, const Dims& shape);
/// The header of a single string of this many bytes.
std::string format_npy_text_header(std::int64_t length);

}  // namespace sennit::io
