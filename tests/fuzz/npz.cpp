#include "fuzz.hpp"
#include "io/scipy_npz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sennit;
  std::optional<io::FileEntries> file;
  try {
    const io::NpzReader archive(fuzzing::file_of(data, size));
    if (io::holds_sparse_matrix(archive)) file = io::read_scipy_matrix(archive, std::nullopt);
    for (const std::string& name : archive.names()) {
      if (!file) fuzzing::touch(archive.read(name));
    }
  } catch (const Error& error) {
    fuzzing::require(std::string_view(error.what()).find("/proc/self/fd/") != std::string::npos);
    return 0;
  }
  if (file && std::max(file->shape[0], file->shape[1]) < 10'000) {
    // The reader's entries are trusted, so they must pass the checks that a caller's would.
    fuzzing::touch(
        matmul(csr(file->entries, file->shape), ones({file->shape[1]}, DType::float64, Device())));
  }
  return 0;
}
