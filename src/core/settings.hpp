// The environment's settings, and the log that one of them turns on.
#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace sennit {

/// The value of an environment variable; empty when it is not set.
inline std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline bool logging() {
  static const bool on = !setting("SENNIT_LOG").empty() && setting("SENNIT_LOG") != "0";
  return on;
}

template <class... Args>
void log(fmt::format_string<Args...> message, Args&&... args) {
  if (!logging()) return;
  std::fprintf(stderr, "sennit: %s\n", fmt::format(message, std::forward<Args>(args)...).c_str());
}

}  // namespace sennit
