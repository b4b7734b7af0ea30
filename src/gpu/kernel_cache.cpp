#include "gpu/kernel_cache.hpp"

#include <chrono>

#include "core/settings.hpp"
#include "sennit/error.hpp"

namespace sennit::gpu {

Kernel& KernelCache::get(const void* family, std::string_view key,
                         FunctionRef<Source()> make_source) {
  std::unique_lock lock(mutex_);
  auto& entries = families_[family];
  auto found = entries.find(key);
  if (found == entries.end()) found = entries.try_emplace(std::string(key)).first;
  Entry& entry = found->second;
  lock.unlock();

  const std::scoped_lock building(entry.building);
  if (!entry.kernel) entry.kernel = build(make_source());
  return *entry.kernel;
}

i64 KernelCache::size() {
  const std::scoped_lock lock(mutex_);
  i64 count = 0;
  for (const auto& [family, entries] : families_) count += std::ssize(entries);
  return count;
}

std::unique_ptr<Kernel> KernelCache::build(const Source& source) {
  Compiler& compiler = driver_.compiler();
  const std::string text = compiler.dialect() + source.text();
  const std::string key = compiler.identity() + '\n' + text;
  const auto load_from_disk = [&]() -> std::unique_ptr<Kernel> {
    const std::optional<std::string> binary = disk_.find(key);
    if (!binary) return nullptr;
    try {
      log("loading {}{}", source.name(), source.summary());
      return driver_.load(*binary, source.name().c_str());
    } catch (const DeviceError& error) {
      log("the cached kernel was refused: {}", error.what());
      return nullptr;
    }
  };
  if (auto kernel = load_from_disk()) return kernel;
  const DiskCache::Lock lock(disk_, key);
  if (auto kernel = load_from_disk()) return kernel;
  const auto start = std::chrono::steady_clock::now();
  const std::string binary = compiler.compile(text);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  log("compiled {}{} in {:.0f} ms", source.name(), source.summary(), time.count());
  disk_.store(key, binary);
  return driver_.load(binary, source.name().c_str());
}

}  // namespace sennit::gpu
