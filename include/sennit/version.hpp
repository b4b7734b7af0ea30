// The library's version.
#pragma once

#include <string_view>

namespace sennit {

inline constexpr std::string_view version = "0.2.0";

}  // namespace sennit
