// Compiled kernels, kept between runs. Any failure here only costs a compilation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/integers.hpp"

namespace sennit::gpu {

class DiskCache {
 public:
  /// Uses the folder SENNIT_CACHE_DIR, or else the user's cache folder.
  static DiskCache from_settings();
  DiskCache(std::filesystem::path folder, i64 max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  /// Makes other processes wait while this one compiles a kernel. That saves the ranks of a job
  /// from all compiling it, and PoCL can crash if two processes compile the same source at once.
  class Lock {
   public:
    /// The constructor goes on without the lock if the folder cannot be locked, or after a minute.
    Lock(const DiskCache& cache, std::string_view key);
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

   private:
    std::filesystem::path path_;
    int file_ = -1;
  };

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void evict_oldest() const;

  std::filesystem::path folder_;
  i64 max_bytes_;
};

}  // namespace sennit::gpu
