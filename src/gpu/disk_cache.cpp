#include "gpu/disk_cache.hpp"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <sstream>
#include <thread>
#include <tuple>
#include <vector>

#include "core/atomic_file.hpp"
#include "core/settings.hpp"

namespace sennit::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".sennit-kernel";
constexpr std::size_t digest_length = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// The checksum covers the key too, so that one file's contents cannot pass for another's.
std::string checksum(std::string_view key, std::string_view binary) {
  return digest(digest(key) + digest(binary));
}

fs::path default_folder() {
  if (const auto chosen = setting("SENNIT_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const auto caches = setting("XDG_CACHE_HOME"); !caches.empty()) return caches + "/sennit";
  if (const auto home = setting("HOME"); !home.empty()) return home + "/.cache/sennit";
  return {};
}

void make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  if (fs::create_directories(folder, ignored))
    fs::permissions(folder, fs::perms::owner_all, ignored);
}

}  // namespace

DiskCache::Lock::Lock(const DiskCache& cache, std::string_view key) {
  if (cache.folder_.empty()) return;
  make_private_folder(cache.folder_);
  path_ = cache.path_of(key).concat(".lock");
  file_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  // The lock is polled, since a holder that has been suspended must not block the others for ever.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (file_ >= 0 && ::flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

DiskCache::Lock::~Lock() {
  if (file_ < 0) return;
  ::unlink(path_.c_str());
  // Closing is not enough, since a child that was forked meanwhile shares the lock.
  ::flock(file_, LOCK_UN);
  ::close(file_);
}

DiskCache DiskCache::from_settings() { return {default_folder(), 256 * MiB}; }

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / digest(key).append(extension);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string entry = std::move(contents).str();
  if (entry.size() <= digest_length) return std::nullopt;
  std::string binary = entry.substr(digest_length);
  if (!entry.starts_with(checksum(key, binary))) return std::nullopt;
  return binary;
}

void DiskCache::store(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return;
  try {
    make_private_folder(folder_);
    AtomicFile file(path_of(key));
    file.write(checksum(key, binary));
    file.write(binary);
    file.commit();
    evict_oldest();
  } catch (const std::runtime_error& error) {
    log("the kernel cache was not updated: {}", error.what());
  }
}

void DiskCache::evict_oldest() const {
  std::vector<std::tuple<fs::file_time_type, i64, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() != extension) continue;
    entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::ranges::sort(entries, std::greater());
  i64 total = 0;
  for (const auto& [time, bytes, path] : entries) {
    total += bytes;
    if (total > max_bytes_) fs::remove(path);
  }
}

}  // namespace sennit::gpu
