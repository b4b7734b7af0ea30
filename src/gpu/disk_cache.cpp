#include "gpu/disk_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <sstream>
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

}  // namespace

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
    if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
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
