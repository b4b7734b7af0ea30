// One device's kernels, compiled on first use.
#pragma once

#include <map>
#include <mutex>
#include <type_traits>

#include "core/function_ref.hpp"
#include "gpu/disk_cache.hpp"
#include "gpu/driver.hpp"
#include "gpu/source.hpp"

namespace sennit::gpu {

class KernelCache {
 public:
  explicit KernelCache(Driver& driver) : driver_(driver) {}

  /// Returns the kernel for a variant, which is a small structure of everything that the kernel is
  /// specialised on, with a method `Source source()`. Its bytes are the key, so a known kernel is
  /// found without building any text.
  template <class Variant>
  Kernel& get(const Variant& variant) {
    static_assert(std::has_unique_object_representations_v<Variant>, "padding would be hashed");
    static const char family = 0;
    const std::string_view key(reinterpret_cast<const char*>(&variant), sizeof(variant));
    return get(&family, key, [&] { return variant.source(); });
  }

  /// Returns the kernel that `key` names within a family. `family` is any address unique to it.
  Kernel& get(const void* family, std::string_view key, FunctionRef<Source()> make_source);

  /// How many kernels have been asked for.
  i64 size();

 private:
  struct Entry {
    std::mutex building;
    std::unique_ptr<Kernel> kernel;
  };

  std::unique_ptr<Kernel> build(const Source& source);

  Driver& driver_;
  DiskCache disk_ = DiskCache::from_settings();
  std::mutex mutex_;
  std::map<const void*, std::map<std::string, Entry, std::less<>>> families_;
};

}  // namespace sennit::gpu
