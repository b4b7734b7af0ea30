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

/// The most bytes that deflate makes of one.
inline constexpr double best_deflate_ratio = 1032;

/// Bytes that are read in order, from a file or from a member of an archive.
class Input {
 public:
  explicit Input(std::string name) : name_(std::move(name)) {}
  virtual ~Input() = default;

  /// Fills `buffer` as far as the bytes go, and returns how far that is.
  virtual i64 read(std::span<char> buffer) = 0;
  /// Says that all that a header promised has been read, and has the checksum compared.
  virtual void finish() = 0;
  /// Refuses at once a header that promises more than the file could hold, or than memory could.
  void check_promise(std::string_view promise, double file_bytes, double memory_bytes) const;

  const std::string& name() const { return name_; }

  /// Throws ValueError with the file's name in front.
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    fail("{}: {}", name_, fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  virtual void check_can_hold(std::string_view promise, double bytes) const = 0;

  std::string name_;
};

class FileInput final : public Input {
 public:
  explicit FileInput(const std::filesystem::path& path, Progress progress = nullptr);

  i64 read(std::span<char> buffer) override;
  // Reading on is what makes zlib compare its checksum.
  void finish() override { peek(); }
  /// The next byte, which stays unread; -1 at the end.
  int peek();

 private:
  void check_can_hold(std::string_view promise, double bytes) const override;
  void check_status() const;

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
