#pragma once
#include <cstdlib>
#include <string>
#include "core/integers.hpp"
namespace sennit {
inline i64 tune(const char* name, i64 value) {
  static const bool on = std::getenv("TUNING") != nullptr;
  if (!on) return value;
  const char* text = std::getenv((std::string("T_") + name).c_str());
  return text ? std::atoll(text) : value;
}
}  // namespace sennit
