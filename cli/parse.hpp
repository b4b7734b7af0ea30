// Parsing the values of command-line options. `option` is the option's name, for messages.
#pragma once

#include <string_view>
#include <vector>

#include "sennit/sennit.hpp"

namespace sennit::cli {

/// NumPy's basic indexing: "1:-1, ::2, ..., None, 0", with or without brackets.
std::vector<Index> parse_index(std::string_view text);
/// A list of integers such as "2,0,1", with or without parentheses.
Dims parse_dims(std::string_view option, std::string_view text);
/// A number, or a fraction such as "1/255".
double parse_real(std::string_view option, std::string_view text);
/// Like `parse_real`, but whole numbers stay exact.
Scalar parse_scalar(std::string_view option, std::string_view text);
/// A type's name. Empty text gives no type.
std::optional<DType> parse_dtype(std::string_view text);

}  // namespace sennit::cli
