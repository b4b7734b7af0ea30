#include "io/mtx.hpp"

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sennit;
  std::variant<Array, io::FileEntries> contents;
  try {
    io::FileInput input(fuzzing::file_of(data, size));
    contents = io::read_mtx(input);
  } catch (const Error& error) {
    fuzzing::require(std::string_view(error.what()).starts_with("/proc/self/fd/"));
    return 0;
  }
  const auto* file = std::get_if<io::FileEntries>(&contents);
  if (file == nullptr) {
    fuzzing::touch(std::get<Array>(contents));
  } else if (std::max(file->shape[0], file->shape[1]) < 10'000) {
    // The reader's entries are trusted, so they must pass the checks that a caller's would.
    fuzzing::touch(
        matmul(csr(file->entries, file->shape), ones({file->shape[1]}, DType::float64, Device())));
  }
  return 0;
}
