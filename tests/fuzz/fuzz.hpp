// What the fuzz targets share. An input may be refused with a Sennit error, and do nothing worse.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "io/streams.hpp"
#include "sennit/sennit.hpp"

namespace sennit::fuzzing {

inline void require(bool condition) {
  if (!condition) std::abort();
}

/// Puts the bytes in a file, which stays in memory.
inline std::string file_of(const u8* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(file);
}

/// Reads every element, so that the sanitizers see a view that leaves its storage.
inline void touch(const Array& array) { require(copy(array).shape() == array.shape()); }

}  // namespace sennit::fuzzing
