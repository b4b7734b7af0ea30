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

/// Throws ValueError, without the file's name.
NpyHeader parse_npy_header(std::string_view text, std::optional<DType> untyped);

/// For a little-endian, row-major array.
std::string format_npy_header(DType type, const Dims& shape);

}  // namespace sennit::io
