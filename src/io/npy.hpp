// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <array>

#include "io/npy_header.hpp"
#include "io/streams.hpp"
#include "sennit/array.hpp"

namespace sennit::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

Array read_npy(Input& input, const NpyTypes& types = {});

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
