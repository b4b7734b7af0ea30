#include "core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "core/fail.hpp"

namespace sennit {

void fail_file(std::string_view action, const std::filesystem::path& path) {
  const std::error_code code(errno, std::generic_category());
  throw FileError(fmt::format("cannot {} {}: {}", action, path.string(), code.message()), code);
}

AtomicFile::AtomicFile(const std::filesystem::path& path) : path_(path) {
  // If the path is a symbolic link, the file that it points to is replaced.
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(path, error);
  if (error) target_ = path;

  struct stat old {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    errno = S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP;
    fail_file("replace", path_);
  }
  if (exists && ::access(target_.c_str(), W_OK) != 0) fail_file("write", path_);

  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".sennit-{:08x}{:08x}", random(), random());
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_file("write", path_);
  if (exists) ::fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_file("write", path_);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::write_by_name(FunctionRef<void(const std::filesystem::path&)> write) {
  write(temporary_);
  ::close(std::exchange(descriptor_, ::open(temporary_.c_str(), O_WRONLY | O_CLOEXEC)));
  if (descriptor_ < 0) fail_file("write", path_);
}

void AtomicFile::sync() {
  if (::fdatasync(descriptor_) != 0) fail_file("write", path_);
}

void AtomicFile::commit() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_file("write", path_);
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_file("write", path_);
  temporary_.clear();
}

}  // namespace sennit
