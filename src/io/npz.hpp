// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <map>
#include <vector>

#include "io/npy.hpp"

struct zip;

namespace sennit::io {

class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path);

  /// The arrays' names, without .npy, in alphabetical order.
  std::vector<std::string> names() const;
  /// The first few names, as text for a message.
  std::string list_names() const;
  bool has(const std::string& name) const { return members_.contains(name); }
  /// Opens an array's .npy file within the archive. Several may be open at once.
  std::unique_ptr<Input> open(const std::string& name) const;
  Array read(const std::string& name, const NpyTypes& types = {}) const {
    return read_npy(*open(name), types);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::map<std::string, u64> members_;
};

/// Writes an archive atomically, so that a failure leaves an existing file whole.
void write_npz(const std::filesystem::path& path, const std::map<std::string, NpyFile>& arrays,
               bool compressed);

}  // namespace sennit::io
