// Gathers and scatters on the CPU: cutting a walk into blocks, and sharing it among threads.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "cpu/addresses.hpp"
#include "cpu/threads.hpp"
#include "primitives/indexed/cpu_blocks.hpp"
#include "primitives/indexed/reduction.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {
namespace {

/// A block along an axis shorter than this costs more to set up than to run.
constexpr i64 short_axis = 32;
/// In `run_by_owners` every thread reads all the indices. If each index moves a single element,
/// more threads than this gain nothing.
constexpr i64 most_owners_of_elements = 8;
constexpr i64 most_private_copies = 64;

/// An offset into each of a walk's three arrays, or a step in each, in bytes.
struct WalkOffsets {
  i64 indexed = 0;
  i64 indices = 0;
  i64 dense = 0;

  WalkOffsets plus(i64 count, const WalkOffsets& step) const {
    return {indexed + count * step.indexed, indices + count * step.indices,
            dense + count * step.dense};
  }
};

WalkOffsets steps_along(const Walk& walk, int axis) {
  if (axis < 0) return {};
  return {walk.indexed.strides[axis], walk.indices.strides[axis], walk.dense.strides[axis]};
}

std::byte* at_offset(const Array* array, i64 offset) {
  return static_cast<std::byte*>(array->native_handle()) + offset;
}

/// Runs a walk on this thread, for the indices in the range `owned`. Elements that go to the same
/// place are applied in their order.
class Walker {
 public:
  Walker(const Walk& walk, BlockKernel kernel, Outside outside, Range owned)
      : walk_(walk), kernel_(kernel), outside_(outside), reader_(walk, outside, owned) {
    int axis = walk.rank() - 1;
    const int row_axis = walk.indices.strides[axis] == 0 ? axis-- : -1;
    // Blocks run along the next axis out, unless that is short and the one beyond it is longer.
    const bool skips = axis > 0 && walk.shape[axis] < std::min(short_axis, walk.shape[axis - 1]);
    across_axis_ = skips ? axis-- : -1;
    block_axis_ = axis;
    const WalkOffsets along_row = steps_along(walk, row_axis);
    const WalkOffsets along_block = steps_along(walk, block_axis_);
    block_ = {.positions = {},
              .indexed = nullptr,
              .indexed_step = along_block.indexed,
              .stride = walk.stride,
              .dense = nullptr,
              .dense_step = along_block.dense,
              .row_length = extent(row_axis),
              .indexed_row_step = along_row.indexed,
              .dense_row_step = along_row.dense,
              .prefetches = cpu::outgrows_near_caches(std::abs(walk.length * walk.stride)),
              .next_indices = 0,
              .index_step = along_block.indices};
  }

  /// Returns false if it met an index outside the axis, and the mode is to report that.
  bool run() {
    run_from(0, {walk_.indexed.offset, walk_.indices.offset, walk_.dense.offset});
    return outside_ != Outside::report || !reader_.met_outside();
  }

 private:
  i64 extent(int axis) const { return axis < 0 ? 1 : walk_.shape[axis]; }

  void run_from(int axis, const WalkOffsets& start) {
    if (axis < block_axis_) {
      for (i64 i = 0; i < walk_.shape[axis]; ++i)
        run_from(axis + 1, start.plus(i, steps_along(walk_, axis)));
      return;
    }
    const WalkOffsets along = steps_along(walk_, block_axis_);
    const WalkOffsets across = steps_along(walk_, across_axis_);
    // Blocks are shorter if they are repeated across a short axis, so that what the repeats share
    // stays in the L1 cache.
    const i64 most = across_axis_ < 0 ? block_length : block_length / 8;
    for (i64 done = 0; done < extent(block_axis_); done += most) {
      for (i64 i = 0; i < extent(across_axis_); ++i) {
        run_block(start.plus(done, along).plus(i, across),
                  std::min(most, extent(block_axis_) - done));
      }
    }
  }

  void run_block(const WalkOffsets& start, i64 count) {
    const std::byte* indices = at_offset(walk_.index_array, start.indices);
    block_.positions = reader_.read(indices, block_.index_step, count);
    block_.next_indices = cpu::address_of(indices) + count * block_.index_step;
    block_.indexed = at_offset(walk_.indexed_array, start.indexed);
    block_.dense = at_offset(walk_.dense_array, start.dense);
    if (outside_ == Outside::zero && block_.positions.count < count) {
      std::byte zero[16]{};
      IndexedBlock clearing = block_;
      clearing.positions = {block_.positions.values, nullptr, count, false};
      clearing.indexed = zero;
      clearing.indexed_step = clearing.stride = clearing.indexed_row_step = 0;
      kernel_(clearing);
    }
    kernel_(block_);
  }

  const Walk& walk_;
  BlockKernel kernel_;
  Outside outside_;
  IndexReader reader_;
  int block_axis_;
  int across_axis_;
  IndexedBlock block_;
};

/// What a walk costs, as the bytes of a copy that would take as long.
i64 cost_of(const Walk& walk) { return walk.count() * (2 * walk.size + 8); }

/// Chooses which of the first `candidates` axes to divide among the threads: the outermost that has
/// plenty for every thread, or else the longest.
int axis_to_share(const Walk& walk, int candidates) {
  constexpr i64 plenty_per_thread = 8;
  const auto* end = walk.shape.begin() + candidates;
  const auto* found = std::find_if(walk.shape.begin(), end, [](i64 extent) {
    return extent >= plenty_per_thread * cpu::thread_count();
  });
  return static_cast<int>((found != end ? found : std::max_element(walk.shape.begin(), end)) -
                          walk.shape.begin());
}

bool run_in_slices(const Walk& walk, int axis, BlockKernel kernel, Outside outside) {
  std::atomic<bool> allowed = true;
  cpu::parallel_ranges(walk.shape[axis], cost_of(walk), [&](Range range) {
    const Walk slice = walk.part(axis, range);
    if (!Walker(slice, kernel, outside, {0, walk.length}).run()) allowed = false;
  });
  return allowed;
}

/// Runs a scatter in which each thread owns a range of the target's positions. It reads every
/// index, and applies those in its range. A sample of the indices balances the ranges.
bool run_by_owners(const Walk& walk, int index_axis, BlockKernel kernel, Outside outside) {
  const i64 row_length = walk.count() / walk.shape[index_axis];
  const i64 owners = std::clamp<i64>(
      std::min(cost_of(walk) / cpu::limits().task_bytes, most_owners_of_elements * row_length), 1,
      cpu::thread_count());
  std::vector<i64> sample;
  if (owners > 1) {
    const i64 count = std::min(block_length, walk.shape[index_axis]);
    IndexReader reader(walk, Outside::clip, {0, walk.length});
    const Positions read =
        reader.read(at_offset(walk.index_array, walk.indices.offset),
                    walk.shape[index_axis] / count * walk.indices.strides[index_axis], count);
    sample.assign(read.values, read.values + count);
    std::ranges::sort(sample);
  }
  const auto boundary = [&](i64 owner) {
    if (owner == 0 || owner == owners) return owner == 0 ? 0 : walk.length;
    return sample[owner * std::ssize(sample) / owners];
  };
  std::atomic<bool> allowed = true;
  cpu::parallel_for(owners, [&](i64 owner) {
    const Range owned{boundary(owner), boundary(owner + 1)};
    if (owned.size() > 0 && !Walker(walk, kernel, outside, owned).run()) allowed = false;
  });
  return allowed;
}

/// The number of private copies of the target, each of which accumulates one range of the indices.
/// Together they are no larger than the values. The number does not depend on how many threads
/// there are, so the sums do not either.
i64 private_copies(const Walk& walk, int index_axis) {
  const double repeats = static_cast<double>(walk.shape[index_axis]) / walk.length;
  const auto balanced = static_cast<i64>(std::sqrt(2 * repeats));
  const i64 worthwhile = cost_of(walk) / (8 * cpu::limits().task_bytes);
  return static_cast<i64>(
      std::bit_floor(static_cast<u64>(std::min({balanced, worthwhile, most_private_copies}))));
}

bool run_in_private_copies(const Walk& walk, int index_axis, i64 copies, Reduce reduce,
                           Outside outside) {
  const DType type = walk.indexed_array->dtype();
  const BlockKernel kernel = combining_kernel(type, reduce);
  Dims shape = walk.shape;
  shape[index_axis] = walk.length;
  // A gap keeps the copies in separate cache lines.
  const i64 pitch = product(shape) + 2 * cpu::cache_line / walk.size;
  const Array storage = full({copies, pitch}, neutral_value(type, reduce), type, Device());
  const Dims strides = row_major_strides(shape);

  std::atomic<bool> allowed = true;
  const i64 share = round_up(ceil_div(walk.shape[index_axis], copies), 16);
  const i64 used = ceil_div(walk.shape[index_axis], share);
  cpu::parallel_for(used, [&](i64 copy) {
    Walk stretch =
        walk.part(index_axis, {copy * share, std::min((copy + 1) * share, walk.shape[index_axis])});
    stretch.indexed_array = &storage;
    stretch.indexed = placement_of(restride(storage[copy], type, shape, strides));
    stretch.stride = std::exchange(stretch.indexed.strides[index_axis], 0);
    if (!Walker(stretch, kernel, outside, {0, walk.length}).run()) allowed = false;
  });

  // The copies are folded into the target by scattering each of them at the single index 0.
  Dims target_strides = walk.indexed.strides;
  target_strides[index_axis] = walk.stride;
  for (i64& stride : target_strides) stride /= walk.size;
  const Lookup whole{restride(*walk.indexed_array, type, shape, target_strides),
                     zeros({}, DType::int64, Device()), 1, 0};
  const Array first = restride(storage, type, shape, strides);
  const Walk folding(whole, first, strides);
  const int axis = axis_to_share(folding, folding.rank());
  cpu::parallel_ranges(folding.shape[axis], storage.nbytes(), [&](Range range) {
    Walk slice = folding.part(axis, range);
    for (i64 copy = 0; copy < used; ++copy, slice.dense.offset += pitch * walk.size)
      Walker(slice, kernel, Outside::skip, {0, 1}).run();
  });
  return allowed;
}

}  // namespace

bool move_on_cpu(Walk walk, Direction direction, Outside outside) {
  walk.widen_elements(false);
  return run_in_slices(walk, axis_to_share(walk, walk.rank()), moving_kernel(walk.size, direction),
                       outside);
}

bool combine_on_cpu(Walk walk, Reduce reduce, Outside outside) {
  const bool replaces = reduce == Reduce::replace;
  if (replaces) walk.widen_elements(false);
  const BlockKernel kernel = replaces ? moving_kernel(walk.size, Direction::scatter)
                                      : combining_kernel(walk.indexed_array->dtype(), reduce);
  const Dims& index_strides = walk.indices.strides;
  const auto index_axis =
      static_cast<int>(std::ranges::find_if(index_strides, [](i64 stride) { return stride != 0; }) -
                       index_strides.begin());
  if (index_axis == walk.rank())
    return run_in_slices(walk, axis_to_share(walk, walk.rank()), kernel, outside);
  if (const i64 copies = private_copies(walk, index_axis); copies > 1 && !replaces)
    return run_in_private_copies(walk, index_axis, copies, reduce, outside);
  if (index_axis > 0) {
    const int outer = axis_to_share(walk, index_axis);
    if (walk.shape[outer] >= cpu::thread_count())
      return run_in_slices(walk, outer, kernel, outside);
  }
  return run_by_owners(walk, index_axis, kernel, outside);
}

}  // namespace sennit::primitives
