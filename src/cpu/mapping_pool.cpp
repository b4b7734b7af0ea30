#include "cpu/mapping_pool.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace sennit::cpu {
namespace {

void unmap(Mapping mapping) {
  if (mapping.bytes > 0) ::munmap(mapping.start, static_cast<std::size_t>(mapping.bytes));
}

Mapping map_fresh_pages(i64 bytes) {
  void* mapped = ::mmap(nullptr, static_cast<std::size_t>(bytes + huge_page),
                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return {};  // NOLINT(performance-no-int-to-ptr)
  const i64 skip = modulo(-reinterpret_cast<i64>(mapped), huge_page);
  std::byte* const start = static_cast<std::byte*>(mapped) + skip;
  unmap({start - skip, skip});
  unmap({start + bytes, huge_page - skip});
  ::madvise(start, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
  return {start, bytes};
}

}  // namespace

// The smallest mapping that is large enough is split, and its parts are joined again when idle.
Mapping MappingPool::take(i64 bytes) {
  bytes = round_up(bytes, huge_page);
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    const auto spare = [&](Mapping idle) { return static_cast<u64>(idle.bytes - bytes); };
    const auto best = std::ranges::min_element(idle_, {}, spare);
    if (best != idle_.end() && best->bytes >= bytes) {
      const Mapping taken{best->start, bytes};
      *best = {best->start + bytes, best->bytes - bytes};
      if (best->bytes == 0) idle_.erase(best);
      return taken;
    }
  }
  return map_fresh_pages(bytes);
}

void MappingPool::give_back(Mapping mapping) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return unmap(mapping);
  std::erase_if(idle_, [&](Mapping idle) {
    if (idle.start + idle.bytes != mapping.start && mapping.start + mapping.bytes != idle.start)
      return false;
    mapping = {std::min(idle.start, mapping.start), idle.bytes + mapping.bytes};
    return true;
  });
  idle_.push_back(mapping);

  i64 excess = -capacity_ / huge_page * huge_page;
  for (const Mapping& idle : idle_) excess += idle.bytes;
  while (excess > 0 || idle_.size() > most_idle) {
    Mapping& oldest = idle_.front();
    const i64 dropped = idle_.size() > most_idle ? oldest.bytes : std::min(excess, oldest.bytes);
    oldest.bytes -= dropped;
    excess -= dropped;
    unmap({oldest.start + oldest.bytes, dropped});
    if (oldest.bytes == 0) idle_.erase(idle_.begin());
  }
}

void MappingPool::clear() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    std::ranges::for_each(idle_, unmap);
    idle_.clear();
  }
}

}  // namespace sennit::cpu
