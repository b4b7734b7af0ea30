// An exception in a form that can be sent to other ranks, and thrown there.
#pragma once

#include <exception>
#include <string>

#include "core/integers.hpp"

namespace sennit::distributed {

struct Failure {
  enum class Kind : u8 { other, value, index, type, memory, device, file, interrupt };

  static Failure of(const std::exception_ptr& thrown);
  static Failure unpacked(std::string_view bytes);
  std::string packed() const;
  /// Throws an exception of the same kind, whose message names the rank that it came from.
  [[noreturn]] void raise(int rank) const;

  Kind kind = Kind::other;
  std::string message;
  /// For a FileError, this is its `errno`.
  int code = 0;
};

}  // namespace sennit::distributed
