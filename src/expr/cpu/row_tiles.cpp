#include "expr/cpu/row_tiles.hpp"

#include <map>

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "expr/cpu/blocks.hpp"
#include "expr/pass.hpp"
#include "runtime/memory.hpp"
#include "sennit/creation.hpp"

namespace sennit::expr::host {
namespace {

/// At this size, a tile of an input, of a temporary and of the output fit in a core's L2 cache.
i64 tile_bytes() { return cpu::limits().task_bytes; }

/// A temporary that holds one tile's values at a time.
struct TileTemporary {
  DType type;
  Dims strides;
  i64 bytes;
  /// This is its index among the arrays that each thread allocates.
  std::size_t index;
};

class TiledChain {
 public:
  TiledChain(std::span<const TiledStep> steps, const Dims& shape, const Dims& tile)
      : steps_(steps), shape_(shape), tile_(tile), hints_(steps.size()) {
    const Pass& first = steps[0].pass;
    order_ = reversed(memory_order(first.at[leading_operand(first)].strides));
    for (int axis = 0; axis < shape.size(); ++axis)
      counts_.push_back(ceil_div(shape[axis], tile[axis]));
    for (const TiledStep& step : steps) {
      for (int k = step.pass.program.inputs(); k < step.pass.program.operands(); ++k) {
        if (step.local_slots[k] != none) add_local(step, k);
      }
    }
    find_hints();
  }

  void run() const {
    i64 work = 0;
    for (const TiledStep& step : steps_) work += work_of(step.pass);
    cpu::parallel_ranges(product(counts_), work, [&](Range range) {
      std::vector<Array> arrays(locals_.size());
      for (const auto& [slot, local] : locals_)
        arrays[local.index] =
            scratch_array({local.bytes / size_of(local.type)}, local.type, Device());
      for (i64 index = range.begin; index < range.end; ++index) run_tile(index, arrays);
    });
  }

 private:
  void add_local(const TiledStep& step, int operand) {
    TileTemporary local{step.pass.program.operand_types[operand], step.pass.at[operand].strides,
                        step.pass.size(operand), locals_.size()};
    for (const i64 axis : order_) {
      const bool varies = local.strides[axis] != 0 && step.pass.shape[axis] > 1;
      local.strides[axis] = varies ? std::exchange(local.bytes, local.bytes * tile_[axis]) : 0;
    }
    locals_.emplace(step.local_slots[operand], local);
  }

  /// The last step that reads an input prefetches its next tile, while there is arithmetic to
  /// overlap with. If that step streams an output, memory is busy then, so the step before
  /// prefetches too.
  void find_hints() {
    const i64 next_axis =
        *std::ranges::find_if(order_, [&](i64 axis) { return counts_[axis] > 1; });
    const i64 elements = product(shape_);
    std::vector<i64> read_later;
    std::vector<i64> prefetched;
    for (i64 i = std::ssize(steps_) - 1; i >= 0; --i) {
      const Pass& pass = steps_[i].pass;
      hints_[i].ahead.emplace();
      if (steps_[i].guard.slot != none || pass.shape != shape_) continue;
      bool streams = false;
      for (int k = pass.program.operands() - 1; k >= 0; --k) {
        if (pass.arrays[k] == nullptr) continue;
        const i64 address = address_of(*pass.arrays[k]);
        if (k >= pass.program.inputs()) {
          hints_[i].streams[k] = std::ranges::count(read_later, address) == 0 &&
                                 2 * elements * pass.size(k) > cpu::limits().cache_bytes;
          streams = streams || (hints_[i].streams[k] && !pass.program.is_reduction(k));
        } else if (pass.at[k].strides[order_[0]] == pass.size(k)) {
          read_later.push_back(address);
          if (std::ranges::count(prefetched, address) > 0) continue;
          (*hints_[i].ahead)[k] = tile_[next_axis] * pass.at[k].strides[next_axis];
          if (!streams) prefetched.push_back(address);
        }
      }
    }
  }

  void run_tile(i64 index, std::span<const Array> arrays) const {
    Dims first = shape_;
    Dims lengths = shape_;
    for (const i64 axis : order_) {
      first[axis] = index % counts_[axis] * tile_[axis];
      lengths[axis] = std::min(tile_[axis], shape_[axis] - first[axis]);
      index /= counts_[axis];
    }
    std::vector<bool> is_skipped(arrays.size());
    for (const TiledStep& step : steps_) {
      const Program& program = step.pass.program;
      Pass pass(program, step.pass.scalars, step.pass.shape);
      pass.tile = &hints_[&step - steps_.data()];
      for (int axis = 0; axis < shape_.size(); ++axis)
        pass.shape[axis] = std::min(pass.shape[axis], lengths[axis]);
      const bool skips = step.guard.slot != none && is_in_range(step.guard, arrays, lengths);
      for (int k = 0; k < program.operands(); ++k) {
        if (step.local_slots[k] == none) {
          pass.arrays[k] = step.pass.arrays[k];
          pass.at[k] = step.pass.at[k];
          for (int axis = 0; axis < shape_.size(); ++axis)
            pass.at[k].offset += first[axis] * pass.at[k].strides[axis];
          continue;
        }
        const TileTemporary& local = locals_.at(step.local_slots[k]);
        pass.arrays[k] = &arrays[local.index];
        pass.at[k] = {address_of(arrays[local.index]), local.strides};
        if (k >= program.inputs()) is_skipped[local.index] = skips;
        if (is_skipped[local.index]) read_zero(pass, k);
      }
      if (skips) continue;
      run_pass(pass, step.refold, Device(),
               [](const Dims& shape, DType type) { return scratch_array(shape, type, Device()); });
    }
  }

  /// Whether the tile's primary results are in range, so that their fallback can be skipped. A
  /// clipped tile may leave gaps between its values, and then the fallback always runs.
  bool is_in_range(const Guard& guard, std::span<const Array> arrays, const Dims& lengths) const {
    const TileTemporary& primary = locals_.at(guard.slot);
    i64 count = 1;
    for (const i64 axis : order_) {
      if (primary.strides[axis] == 0 || lengths[axis] == 1) continue;
      if (primary.strides[axis] != count * size_of(primary.type)) return false;
      count *= lengths[axis];
    }
    return all_in_range(bytes_of(arrays[primary.index]), count, primary.type, guard.least);
  }

  std::span<const TiledStep> steps_;
  Dims shape_;
  Dims tile_;
  /// These are the axes in memory order, innermost first.
  Dims order_;
  /// This counts the tiles along each axis.
  Dims counts_;
  std::map<int, TileTemporary> locals_;
  std::vector<TileHints> hints_;
};

}  // namespace

std::optional<Dims> choose_tile(const Pass& first, const Dims& kept) {
  // If each row is strided, a tile takes a band of rows, wide enough to be worth prefetching.
  constexpr i64 least_run = 128;
  // Long rows can make a tile larger than usual. It must still fit in the last-level cache, and
  // there must be enough such tiles for the threads.
  constexpr i64 most_tiles_in_a_large_one = 8;
  constexpr i64 least_large_tiles = 16;
  const int leader = leading_operand(first);
  const i64 usual = tile_bytes() / std::max<i64>(first.size(leader), 4);
  const i64 elements = product(first.shape);
  if (elements < 4 * usual) return std::nullopt;

  Dims tile = first.shape;
  i64 rows_left = std::max<i64>(usual / (elements / product(kept)), 1);
  bool is_innermost = true;
  for (const i64 axis : reversed(memory_order(first.at[leader].strides))) {
    if (first.shape[axis] == 1) continue;
    if (std::exchange(is_innermost, false) && kept[axis] > 1)
      rows_left = std::max(rows_left, least_run);
    if (kept[axis] == 1) continue;
    tile[axis] = std::min(first.shape[axis],
                          rows_left > loop_step ? round_down(rows_left, loop_step) : rows_left);
    rows_left /= tile[axis];
  }
  const i64 size = product(tile);
  if (size > usual &&
      (size > most_tiles_in_a_large_one * usual || elements / size < least_large_tiles))
    return std::nullopt;
  return tile;
}

void run_in_tiles(std::span<const TiledStep> steps, const Dims& shape, const Dims& tile) {
  if (logging())
    log("cpu: {} passes over {}, in tiles of {}", steps.size(), to_string(shape), to_string(tile));
  TiledChain(steps, shape, tile).run();
}

void read_zero(Pass& pass, int operand) {
  static const Array& zero = *new Array(zeros({}, DType::float64, Device()));
  pass.arrays[operand] = &zero;
  pass.at[operand] = {address_of(zero), Dims::filled(pass.shape.size(), 0)};
}

}  // namespace sennit::expr::host
