// A file's bytes, gzipped or not.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"

struct gzFile_s;
struct z_stream_s;

namespace sennit::io {

/// Is told how many of the file's own bytes have been read.
using Progress = std::function<void(i64)>;

class Input {
 public:
  explicit Input(const std::filesystem::path& path, Progress progress = nullptr);

  /// Fills `buffer` as far as the file goes, and returns how far that is.
  i64 read(std::span<char> buffer);
  /// The next byte, which stays unread; -1 at the end.
  int peek();
  /// Refuses at once a header that promises more than the file could hold, or than memory could.
  void check_promise(std::string_view promise, double file_bytes, double memory_bytes) const;

  const std::string& name() const { return name_; }

  /// Throws ValueError with the file's name in front.
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    fail("{}: {}", name_, fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  void check_status() const;

  std::string name_;
  Progress progress_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

/// Nothing is at the path until `commit`.
class Output {
 public:
  Output(const std::filesystem::path& path, bool gzipped);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  void compress(std::string_view bytes, int flush);

  AtomicFile file_;
  std::unique_ptr<z_stream_s> deflater_;
};

}  // namespace sennit::io
