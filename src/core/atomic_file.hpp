// A file that appears whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/function_ref.hpp"

namespace sennit {

/// Throws FileError for `errno`: "cannot open a.npy: No such file or directory".
[[noreturn]] void fail_file(std::string_view action, const std::filesystem::path& path);

/// Writes to a temporary file in the target's folder, and renames it to the target on `commit`.
/// Without a commit, the target is left as it was.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  /// Lets a library write the file by its name. The library may replace it with a new file.
  void write_by_name(FunctionRef<void(const std::filesystem::path&)> write);
  /// Waits for the bytes to reach the disk, so that a power cut cannot leave the target empty.
  void sync();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace sennit
