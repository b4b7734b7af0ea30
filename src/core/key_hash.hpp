// A hash for tables whose keys are strings of bytes, and are looked up on every small call.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string_view>

namespace sennit {

struct KeyHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view key) const noexcept {
    return XXH3_64bits(key.data(), key.size());
  }
};

}  // namespace sennit
