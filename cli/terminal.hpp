// Output for a person to read.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "core/integers.hpp"

namespace sennit::cli {

inline std::string format_bytes(i64 bytes) {
  for (const auto& [unit, name] : {std::pair(GiB, "GiB"), {MiB, "MiB"}, {KiB, "KiB"}}) {
    if (bytes >= unit)
      return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
  }
  return fmt::format("{} bytes", bytes);
}

inline std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

/// A line on standard error that each update replaces. It is shown only on a terminal.
class StatusLine {
 public:
  StatusLine() = default;
  ~StatusLine() { show(""); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(const std::string& text) const {
    if (on_terminal_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
  }

 private:
  bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
};

}  // namespace sennit::cli
