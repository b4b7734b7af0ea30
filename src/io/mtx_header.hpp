// A Matrix Market file's banner and size line.
#pragma once

#include "io/mtx_lines.hpp"
#include "sennit/dtype.hpp"

namespace sennit::io {

enum class Field : u8 { real, complex, integer, unsigned_integer, pattern };
enum class Symmetry : u8 { general, symmetric, skew, hermitian };

struct MtxHeader {
  bool is_vector = false;
  bool is_dense = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  i64 rows = 0;
  i64 columns = 1;
  /// The number of lines of data that follow.
  i64 entries = 0;
};

/// Parses the banner, which is the first line that is not blank. Both functions throw LineError.
MtxHeader parse_banner(Words& words);
void parse_sizes(Words& words, MtxHeader& header);

}  // namespace sennit::io
