// Reading and writing the bytes of a file, which may be gzipped.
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

/// A callback that is told how many bytes have been read, counted before decompression.
using Progress = std::function<void(i64)>;

/// The most that deflate can compress by, which bounds what a file of a given size can hold.
inline constexpr double best_deflate_ratio = 1032;

/// Bytes that are read in order, from a file or from a member of an archive.
class Input {
 public:
  explicit Input(std::string name) : name_(std::move(name)) {}
  virtual ~Input() = default;

  /// Fills `buffer`, unless the input ends first, and returns the number of bytes read.
  virtual i64 read(std::span<char> buffer) = 0;
  /// Call this after reading all that a header promised. It verifies the checksum.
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
  // zlib verifies its checksum only when a read goes past the last byte.
  void finish() override { peek(); }
  /// Returns the next byte without consuming it, or -1 at the end of the file.
  int peek();

 private:
  void check_can_hold(std::string_view promise, double bytes) const override;
  void check_status() const;

  Progress progress_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

/// Writes a file, gzipped or not, atomically: nothing changes at the path until `commit`.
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
