// Throwing with a formatted message.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "sennit/error.hpp"

namespace sennit {

template <class Exception = ValueError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> message,
                                                 Args&&... args) {
  throw Exception(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace sennit
