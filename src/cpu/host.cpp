#include "cpu/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "cpu/addresses.hpp"
#include "cpu/allowance.hpp"
#include "cpu/mapping_pool.hpp"

namespace sennit {
namespace cpu {
namespace {

#if defined(__x86_64__)
constexpr u64 inexact_modes = 0xE040;  // MXCSR: flush to zero, rounding, subnormals are zero
u64 float_control() { return _mm_getcsr(); }
void set_float_control(u64 bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr u64 inexact_modes = 0x1C80000;  // FPCR: flush to zero, rounding, flush float16
u64 float_control() {
  u64 bits = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_float_control(u64 bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#else
#error "Sennit runs on x86-64 and AArch64"
#endif

/// Puts a shared pointer's own data at the start of a block from malloc, and frees the block with
/// it. The elements follow in the same block, so a small array takes only one allocation.
template <class T>
struct BlockHeader {
  using value_type = T;
  static constexpr i64 bytes = 2 * cache_line;

  explicit BlockHeader(void* taken) : block(taken) {}
  template <class Other>
  BlockHeader(const BlockHeader<Other>& other) : block(other.block) {}

  T* allocate(std::size_t /*one*/) const {
    static_assert(sizeof(T) <= bytes);
    return static_cast<T*>(block);
  }
  void deallocate(T* start, std::size_t /*one*/) const { std::free(start); }
  bool operator==(const BlockHeader&) const = default;

  void* block;
};

struct MappedStorage final : Storage {
  MappedStorage(MappingPool& from, Mapping taken) : pool(from), mapping(taken) {}
  ~MappedStorage() override { pool.give_back(mapping); }

  MappingPool& pool;
  Mapping mapping;
};

i64 usable_memory() {
  const i64 installed = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min(installed, group_limits().bytes.value_or(installed));
}

class Host final : public detail::DeviceState {
 public:
  Host()
      : DeviceState({Backend::cpu, "host processor", usable_memory(), true}, 0),
        pool_(std::min(info.memory / 32, GiB)) {}

  std::shared_ptr<Storage> allocate(i64 bytes) override {
    if (auto storage = try_to_allocate(bytes)) return storage;
    pool_.clear();
    if (auto storage = try_to_allocate(bytes)) return storage;
    fail<MemoryError>("cannot allocate {} bytes on cpu: out of memory", bytes);
  }

  std::shared_ptr<Storage> adopt(void* handle, Range /*used*/) override {
    return at(handle, std::make_shared<Storage>());
  }

  void synchronize() override {}
  void release_memory() override { pool_.clear(); }
  void share_with(int processes) { pool_.limit_capacity(info.memory / 8 / processes); }

 private:
  std::shared_ptr<Storage> try_to_allocate(i64 bytes) {
    if (bytes < 2 * huge_page) {
      // aligned_alloc takes several times as long, since it bypasses the thread's cache of blocks.
      using Header = BlockHeader<Storage>;
      auto* block = static_cast<std::byte*>(
          std::malloc(static_cast<std::size_t>(Header::bytes + cache_line + bytes)));
      if (block == nullptr) return nullptr;
      return at(at_address(round_up(address_of(block, Header::bytes), cache_line)),
                std::allocate_shared<Storage>(Header(block)));
    }
    const Mapping mapping = pool_.take(bytes + 1);
    if (mapping.start == nullptr) return nullptr;
    return at(mapping.start, std::make_shared<MappedStorage>(pool_, mapping));
  }

  std::shared_ptr<Storage> at(void* handle, std::shared_ptr<Storage> storage) {
    storage->device = this;
    storage->handle = handle;
    storage->origin = reinterpret_cast<i64>(handle);
    return storage;
  }

  MappingPool pool_;
};

Host& host() {
  static auto* const only = new Host;
  return *only;
}

}  // namespace

void share_memory(int processes) { host().share_with(processes); }

Limits& limits() {
  // The size is capped, since a server's L3 cache is shared with work that this process cannot see.
  static Limits current{std::clamp<i64>(::sysconf(_SC_LEVEL3_CACHE_SIZE), 8 * MiB, 32 * MiB)};
  return current;
}

ExactFloats::ExactFloats() : saved_(float_control()) {
  if ((saved_ & inexact_modes) != 0) set_float_control(saved_ & ~inexact_modes);
}

ExactFloats::~ExactFloats() {
  if ((saved_ & inexact_modes) != 0) set_float_control(saved_);
}

}  // namespace cpu

Device::Device() : state_(&cpu::host()) {}

}  // namespace sennit
