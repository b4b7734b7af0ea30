#include "cli/parse.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sennit;
  static const Array array = zeros({3, 1, 4, 5}, DType::int16, Device());
  try {
    fuzzing::touch(array[cli::parse_index({reinterpret_cast<const char*>(data), size})]);
  } catch (const ValueError&) {
  }
  return 0;
}
