// Showing a file's own text in a message.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace sennit::io {

/// The text in quotes, cut short if it is long, with every byte that is not printable ASCII
/// escaped.
inline std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown = "'";
  for (const char byte : text.substr(0, longest)) {
    shown += byte >= ' ' && byte <= '~'
                 ? std::string(1, byte)
                 : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return shown + (text.size() > longest ? "...'" : "'");
}

}  // namespace sennit::io
