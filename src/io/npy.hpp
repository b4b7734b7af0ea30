// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <array>

#include "core/layout.hpp"
#include "core/types.hpp"
#include "io/npy_header.hpp"
#include "io/streams.hpp"
#include "sennit/array.hpp"

namespace sennit::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

inline bool starts_npy(FileInput& input) { return input.peek() == static_cast<u8>(npy_magic[0]); }

/// Reads a .npy file in steps. Its input must outlive it.
class NpyReader {
 public:
  explicit NpyReader(Input& input, const NpyTypes& types = {});

  const NpyHeader& header() const { return header_; }
  /// Whether the file holds one row after another, as `next_rows` needs.
  bool has_rows() const {
    return header_.shape.size() == 1 || (header_.shape.size() > 1 && !header_.fortran_order);
  }
  /// Reads up to `count` more rows. Reading the last row also verifies the file's checksum.
  Array next_rows(i64 count);
  /// Reads the whole array. No row may have been read before.
  Array all();

 private:
  Array read(const Dims& shape);
  i64 bytes() const { return product(header_.shape) * size_of(header_.type); }
  std::string promise() const;

  Input& input_;
  NpyHeader header_;
  i64 rows_read_ = 0;
  i64 bytes_read_ = 0;
};

inline Array read_npy(Input& input, const NpyTypes& types = {}) {
  return NpyReader(input, types).all();
}

/// What comes before the elements of a row-major array in a .npy file.
std::string npy_preamble(DType type, const Dims& shape);

/// The bytes of a .npy file.
class NpyFile {
 public:
  /// With `is_text`, the array holds the bytes of one string.
  explicit NpyFile(const Array& array, bool is_text = false);

  std::array<std::string_view, 2> parts() const;

 private:
  Array elements_;
  std::string header_;
};

}  // namespace sennit::io
