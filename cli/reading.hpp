// Reading the user's files, with progress on a terminal.
#pragma once

#include "cli/terminal.hpp"
#include "io/files.hpp"

namespace sennit::cli {

inline std::variant<Array, SparseMatrix> read_file(const std::string& path,
                                                   const LoadOptions& options = {}) {
  const StatusLine status;
  return io::load_as_stored(path, options, [&](i64 bytes) {
    status.show(fmt::format("reading {}: {}", path, format_bytes(bytes)));
  });
}

inline SparseMatrix read_matrix(const std::string& path) {
  return io::as_matrix(read_file(path), path);
}

}  // namespace sennit::cli
