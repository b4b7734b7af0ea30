#include "io/npy.hpp"

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sennit;
  try {
    io::FileInput input(fuzzing::file_of(data, size));
    fuzzing::touch(io::read_npy(input));
  } catch (const Error& error) {
    fuzzing::require(std::string_view(error.what()).starts_with("/proc/self/fd/"));
  }
  return 0;
}
