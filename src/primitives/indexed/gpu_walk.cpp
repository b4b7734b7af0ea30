// Gathers and scatters on a GPU.
#include "primitives/indexed/gpu_walk.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <random>

#include "copy/transfer.hpp"
#include "core/fail.hpp"
#include "primitives/indexed/reduction.hpp"
#include "sennit/creation.hpp"
#include "sennit/interop.hpp"

namespace sennit::primitives {
namespace {

// The figures below are from an H100.

/// A thread copies this many elements. More loads in flight gain nothing, since the memory's rate
/// of scattered reads is the limit.
constexpr i64 moves_per_thread = 4;
/// If every line (a run along the last axis) uses the same indices, a thread copies more elements,
/// so that its group stays on one line and finds it in the cache. That made gathering columns 1.5
/// times as fast.
constexpr i64 moves_per_thread_along_lines = 16;
/// A gather of this many bytes, which uses each index this many times, first checks the indices in
/// a small launch. The host then waits only for that launch.
constexpr i64 least_bytes_to_probe = 16 * MiB;
constexpr i64 least_uses_to_probe = 32;
constexpr i64 atomics_per_thread = 8;
/// A thread that takes this many adjacent indices can merge their repeats if they are sorted. That
/// was up to 1.8 times as fast.
constexpr i64 adjacent_atomics = 4;
/// Atomics are first combined in a table in shared memory, with a slot for each place (an element
/// of the target). If the places are too many, this many slots go to a sample of them.
constexpr i64 hashed_slots = 2 * KiB;
/// A table for only a few places takes this much shared memory, which does not limit occupancy.
constexpr i64 small_table_bytes = 16 * KiB;
/// A table with room to spare holds several copies of each place. One copy for each bank of shared
/// memory is enough to avoid all conflicts.
constexpr i64 most_copies = 32;
/// Each group ends with an atomic for every place in its table, so few groups are best. Groups that
/// keep only a sample of places do better with short shares, which balance the load.
constexpr i64 table_groups_per_processor = 4;
constexpr i64 hashed_groups_per_processor = 32;
/// A group takes at most this many indices, so that its count for one place fits in 32 bits.
constexpr i64 largest_share = i64{1} << 30;

struct MoveVariant {
  WalkVariant walk;
  u8 size;
  Direction direction;
  u8 per_thread;
  bool reuses_indices;

  gpu::Source source() const {
    return walk.source("move")
        .define("ELEMENT_BITS", gpu::storage_type(raw_type(size)))
        .define("SCATTERS", direction == Direction::scatter)
        .define("PER_THREAD", per_thread)
        .define("LOAD_INDEX", reuses_indices ? "load_cached" : "load_stream")
        .include("primitives/indexed/move.cl");
  }
};

struct AtomicVariant {
  WalkVariant walk;
  DType target;
  DType value;
  Reduce reduce;
  bool counts;
  Terms terms;
  bool hashed;
  u8 kilo_slots;
  u8 adjacent;

  gpu::Source source() const {
    // Sums are made without a sign, so that they wrap.
    const bool adds = reduce == Reduce::add;
    const bool least = reduce == Reduce::min;
    const std::string type = integer_name(adds ? raw_type(size_of(target)) : target);
    return walk.source("atomic")
        .append(gpu::conversion_function("value_to_target", {value, target}))
        .define("TARGET", type)
        .define("TARGET_SIZE", size_of(target))
        .define("VALUE", gpu::storage_type(value))
        .define("COMBINE(a, b)", adds    ? "((a) + (b))"
                                 : least ? "min(a, b)"
                                         : "max(a, b)")
        .define("COMBINE_WORD", adds    ? "add_atomically"
                                : least ? "keep_minimum"
                                        : "keep_maximum")
        .define("NEUTRAL", fmt::format("((Partial){})", to_string(neutral_value(target, reduce))))
        .define("COUNTS", counts)
        .define("NUMBERS", terms == Terms::positions)
        .define("HASHED", hashed)
        .define("SLOTS", kilo_slots * KiB)
        .define("PER_THREAD", atomics_per_thread)
        .define("ADJACENT", adjacent)
        .include("primitives/indexed/atomic.cl");
  }
};

/// Launches kernels that take a walk's arrays, and a flag that they raise to report an index.
class WalkLauncher {
 public:
  WalkLauncher(const Walk& walk, Outside outside) : gpu(gpu::gpu_of(*walk.indexed_array)) {
    if (outside != Outside::report) return;
    flag_ = empty({}, DType::uint64, walk.indexed_array->device());
    // Clearing the flag would cost a launch. Instead, kernels raise it with a random number that no
    // earlier call has used.
    static std::atomic<u64> next_stamp = u64{std::random_device()()} << 32 | std::random_device()();
    stamp_ = next_stamp++;
  }

  /// `header` is the part of `arguments` that says where a launch starts.
  template <class Variant, class Arguments>
  void launch(const Walk& walk, Direction direction, const Variant& variant, i64 groups,
              const Arguments& arguments, WalkArguments& header) {
    gpu::Kernel& kernel = gpu.kernels().get(variant);
    header.stamp = stamp_;
    const bool gathers = direction == Direction::gather;
    const Array* written = gathers ? walk.dense_array : walk.indexed_array;
    // Without a flag, the kernel does not touch that argument, so any buffer will do.
    const std::array buffers{walk.indexed_array->native_handle(), walk.index_array->native_handle(),
                             walk.dense_array->native_handle(),
                             (flag_ ? *flag_ : *written).native_handle()};
    gpu.submit({gathers ? walk.indexed_array : walk.dense_array, walk.index_array},
               {written, flag_ ? &*flag_ : nullptr}, [&](gpu::Queue queue) {
                 gpu.limits().for_each_launch(groups, [&](Range some) {
                   header.first_group = some.begin;
                   kernel.launch(queue, {some.size(), gpu.limits().threads, buffers,
                                         gpu::argument_bytes(arguments)});
                 });
               });
  }

  /// Waits for the launches so far, but not for those that `meanwhile` makes.
  bool allowed(FunctionRef<void()> meanwhile = [] {}) const {
    if (!flag_) return true;
    u64 raised = 0;
    copying::download(*flag_, wrap(&raised, {}), 1, meanwhile);
    return raised != stamp_;
  }

  gpu::Gpu& gpu;

 private:
  std::optional<Array> flag_;
  u64 stamp_ = 0;
};

void launch_move(WalkLauncher& launcher, const Walk& walk, Direction direction, Outside outside) {
  walk.for_each_part(MOST_WALK_AXES, [&](const Walk& part) {
    const bool reuses_indices = std::ranges::count(part.indices.strides, 0) > 0;
    const bool along_lines = reuses_indices && part.indices.strides.back() != 0 && part.size <= 8;
    const i64 per_thread = along_lines ? moves_per_thread_along_lines : moves_per_thread;
    const MoveVariant variant{variant_of(part, outside), static_cast<u8>(part.size), direction,
                              static_cast<u8>(per_thread), reuses_indices};
    WalkArguments arguments = arguments_of(part, part.size);
    launcher.launch(part, direction, variant,
                    ceil_div(part.count(), launcher.gpu.limits().threads * per_thread), arguments,
                    arguments);
  });
}

}  // namespace

std::string integer_name(DType type) {
  return fmt::format("{}{}", kind_of(type) == Kind::signed_integer ? 'i' : 'u', 8 * size_of(type));
}

gpu::Source WalkVariant::source(std::string name) const {
  gpu::Source source(std::move(name));
  source.define("index_t", wide_indices ? "i64" : "i32")
      .define("THREADS", i64{1} << log_threads)
      .define("RANK", rank)
      .define("INDEX", integer_name(index))
      .define("OUTSIDE", static_cast<i64>(outside))
      .include("gpu/kernels/extent.h")
      .include("primitives/indexed/arguments.h")
      .include("primitives/indexed/walk.h");
  return source;
}

WalkVariant variant_of(const Walk& walk, Outside outside, i64 largest) {
  const gpu::Limits& limits = gpu::gpu_of(*walk.indexed_array).limits();
  // Threads count a little past the end, for which doubling leaves room.
  largest = std::max(
      {largest, 2 * walk.count(), 2 * walk.length, 2 * walk.reach().size() / walk.size,
       byte_span(walk.shape, walk.indices, 1).size(), byte_span(walk.shape, walk.dense, 1).size()});
  return {walk.index_array->dtype(), outside, static_cast<u8>(walk.rank()), limits.log_threads(),
          largest > limits.max_narrow_offset};
}

WalkArguments arguments_of(const Walk& walk, i64 dense_size) {
  WalkArguments arguments{{},
                          walk.indexed.offset,
                          walk.indices.offset,
                          walk.dense.offset,
                          walk.count(),
                          walk.length,
                          walk.stride / walk.size,
                          0,
                          0};
  for (int axis = 0; axis < walk.rank(); ++axis) {
    arguments.axes[walk.rank() - 1 - axis] = {
        gpu::make_extent(walk.shape[axis]), walk.indexed.strides[axis] / walk.size,
        walk.indices.strides[axis] / size_of(walk.index_array->dtype()),
        walk.dense.strides[axis] / dense_size};
  }
  return arguments;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): widening changes the copy
bool move_on_gpu(Walk walk, Direction direction, Outside outside) {
  walk.widen_elements(true);
  WalkLauncher launcher(walk, outside);
  if (outside == Outside::report && direction == Direction::gather &&
      walk.count() * walk.size >= least_bytes_to_probe) {
    // A gather of each index's first element checks them all, and the rest need not be waited for.
    Walk probe = walk;
    for (int axis = 0; axis < walk.rank(); ++axis) {
      if (walk.indices.strides[axis] == 0) probe = probe.part(axis, {0, 1});
    }
    if (probe.count() * least_uses_to_probe <= walk.count()) {
      launch_move(launcher, probe, direction, outside);
      return launcher.allowed([&] { launch_move(launcher, walk, direction, outside); });
    }
  }
  launch_move(launcher, walk, direction, outside);
  return launcher.allowed();
}

bool has_atomics(DType type, Reduce reduce) {
  return is_integer(type) && (size_of(type) == 4 || reduce == Reduce::add);
}

bool combine_with_atomics(const Walk& walk, Reduce reduce, Outside outside, Terms terms) {
  WalkLauncher launcher(walk, outside);
  const gpu::Limits& limits = launcher.gpu.limits();
  walk.for_each_part(MOST_WALK_AXES, [&](const Walk& part) {
    const DType value_type = part.dense_array->dtype();
    const bool counts =
        reduce == Reduce::add && std::ranges::count(part.dense.strides, 0) == part.rank();
    const i64 places = part.reach().size() / part.size;
    // Some drivers keep a little shared memory for themselves.
    const i64 slot_bytes = counts ? 4 : part.size;
    const i64 room = round_down((std::min(limits.shared_bytes, 48 * KiB) - KiB) / slot_bytes, KiB);
    const i64 small_table = small_table_bytes / slot_bytes;
    const bool hashed = places > room;
    const i64 slots = hashed ? hashed_slots : places <= small_table ? small_table : room;
    const u64 copies = hashed ? 1 : std::bit_floor<u64>(std::min(slots / places, most_copies));
    const i64 used = hashed ? slots : places * static_cast<i64>(copies);

    const i64 groups = std::max<i64>(limits.processors, 1) *
                       (hashed ? hashed_groups_per_processor : table_groups_per_processor);
    // Each group clears and empties its slots, which a shorter share would not repay.
    const i64 share = round_up(std::clamp(ceil_div(part.count(), groups), 2 * used, largest_share),
                               limits.threads * atomics_per_thread);
    AtomicArguments arguments{arguments_of(part, size_of(value_type)), share,
                              (part.reach().begin - part.indexed.offset) / part.size,
                              static_cast<u32>(used), static_cast<u32>(std::countr_zero(copies))};
    const AtomicVariant variant{variant_of(part, outside),
                                part.indexed_array->dtype(),
                                value_type,
                                reduce,
                                counts,
                                terms,
                                hashed,
                                static_cast<u8>(slots / KiB),
                                static_cast<u8>(hashed && part.rank() == 1 ? adjacent_atomics : 1)};
    launcher.launch(part, Direction::scatter, variant, ceil_div(part.count(), share), arguments,
                    arguments.walk);
  });
  return launcher.allowed();
}

}  // namespace sennit::primitives
