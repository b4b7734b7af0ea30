// Cutting a pass into blocks on the CPU. The cuts depend on its layout alone, so reductions give
// the same bits on any number of threads.
#include <cstring>

#include "copy/cpu/cursor.hpp"
#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "expr/cpu/machine.hpp"
#include "sennit/creation.hpp"

namespace sennit::expr {
namespace {

using cpu::at_address;

/// The most values that one thread folds into a partial result, in two levels of 16.
constexpr i64 most_steps = 256;

void advance(const Pass& pass, const Dims& axes, int first, i64 index, Offsets& at) {
  for (int i = first; i < axes.size() && index > 0; ++i) {
    const i64 position = i + 1 == axes.size() ? index : index % pass.shape[axes[i]];
    if (i + 1 < axes.size()) index /= pass.shape[axes[i]];
    for (int k = 0; k < pass.program.operands(); ++k)
      at[k] += position * pass.at[k].strides[axes[i]];
  }
}

i64 count_of(const Pass& pass, const Dims& axes) { return product(permuted(pass.shape, axes)); }

/// Whether an input follows so closely behind another, as in a stencil, that it is in the cache.
bool trails_another(const Pass& pass, int operand) {
  for (int k = 0; k < pass.program.inputs(); ++k) {
    const i64 lead = pass.at[k].offset - pass.at[operand].offset;
    if (lead > 0 && lead < 128 * KiB && pass.at[k].strides == pass.at[operand].strides) return true;
  }
  return false;
}

/// The blocks over some of a pass's axes, which are listed innermost first.
class Blocks {
 public:
  Blocks(const Pass& pass, const Dims& axes)
      : pass_(pass),
        axes_(axes),
        length_(pass.shape[axes[0]]),
        height_(axes.size() > 1 ? pass.shape[axes[1]] : 1),
        columns_(std::min(length_, block_capacity)),
        rows_(block_capacity / columns_),
        across_(ceil_div(length_, columns_)) {
    // Whole loop steps let contiguous operands be read in place.
    if (rows_ > loop_step) rows_ = round_down(rows_, loop_step);
    down_ = ceil_div(height_, rows_);
  }

  i64 count() const { return across_ * down_ * (count_of(pass_, axes_) / (length_ * height_)); }

  /// The blocks in one row.
  i64 across() const { return across_; }

  /// `next_axis` is the one that moves on between one block and the next, if it is none of these.
  BlockLayout layout(i64 traffic, int next_axis = none) const {
    BlockLayout layout;
    const bool large = traffic > cpu::limits().cache_bytes;
    layout.streaming = large;
    for (int k = 0; k < pass_.program.operands(); ++k) {
      const Dims& strides = pass_.at[k].strides;
      const i64 step = layout.column_strides[k] = strides[axes_[0]];
      layout.row_strides[k] = axes_.size() > 1 ? strides[axes_[1]] : 0;
      if (k >= pass_.program.inputs()) continue;
      if (large && step > 0 && step <= 32 && !trails_another(pass_, k)) {
        const bool far_steps = next_axis != none && std::abs(strides[next_axis]) > step;
        layout.ahead[k] = far_steps ? (across_ > 1 ? 1 : 3) * strides[next_axis]
                                    : std::max(2 * block_capacity * step, 2 * KiB);
      }
      // An output that is also an input has just been read into the cache.
      for (int out = pass_.program.inputs(); out < pass_.program.operands(); ++out) {
        layout.streaming = layout.streaming && pass_.at[out].offset != pass_.at[k].offset;
      }
    }
    return layout;
  }

  void locate(i64 index, Block& block) const {
    const i64 column = (axes_.size() == 1 ? index : index % across_) * columns_;
    index = axes_.size() == 1 ? 0 : index / across_;
    const i64 row = (axes_.size() <= 2 ? index : index % down_) * rows_;
    block.columns = std::min(columns_, length_ - column);
    block.rows = std::min(rows_, height_ - row);
    for (int k = 0; k < pass_.program.operands(); ++k) {
      const Placement& at = pass_.at[k];
      block.at[k] =
          at.offset + column * at.strides[axes_[0]] + (row > 0 ? row * at.strides[axes_[1]] : 0);
    }
    if (axes_.size() > 2) advance(pass_, axes_, 2, index / down_, block.at);
  }

 private:
  const Pass& pass_;
  Dims axes_;
  i64 length_;
  i64 height_;
  i64 columns_;
  i64 rows_;
  i64 across_;
  i64 down_;
};

i64 traffic_of(const Pass& pass) {
  i64 bytes = 0;
  for (int k = 0; k < pass.program.operands(); ++k) {
    i64 elements = pass.arrays[k] != nullptr ? 1 : 0;
    for (int axis = 0; axis < pass.shape.size(); ++axis)
      elements *= pass.at[k].strides[axis] != 0 ? pass.shape[axis] : 1;
    bytes += elements * pass.size(k);
  }
  return bytes;
}

/// In bytes that would take as long to move.
i64 work_of(const Pass& pass) {
  return product(pass.shape) * 2 * (std::ssize(pass.program.code) + 1);
}

void map(const Pass& pass, i64 traffic) {
  const Blocks blocks(pass, pass.axes(false));
  const BlockLayout layout = blocks.layout(traffic);
  cpu::parallel_ranges(blocks.count(), work_of(pass), [&](Range range) {
    Machine machine(pass, layout);
    Block block;
    for (i64 index = range.begin; index < range.end; ++index) {
      blocks.locate(index, block);
      machine.run(block);
    }
  });
}

/// Turns a transposed input round with `copy`, in slabs that stay in the cache.
void map_in_slabs(const Pass& pass, i64 traffic, int operand = 0) {
  while (operand < pass.program.inputs() && pass.transposed_axis(operand) == none) ++operand;
  if (operand == pass.program.inputs() || traffic < cpu::limits().task_bytes)
    return map(pass, traffic);

  const int axis = pass.transposed_axis(operand);
  const i64 size = pass.size(operand);
  Dims shape = pass.shape;
  Dims strides = pass.at[operand].strides;
  for (int i = 0; i < shape.size(); ++i) {
    strides[i] /= size;
    if (strides[i] == 0) shape[i] = 1;
  }
  const DType type = pass.program.operand_types[operand];
  const Array whole =
      wrap(at_address(pass.at[operand].offset), shape, type, Device(), {.strides = strides});
  const i64 height =
      std::max(512 / size, cpu::limits().cache_bytes / 8 / (whole.nbytes() / shape[axis]));
  shape[axis] = std::min(height, shape[axis]);
  const Array scratch = empty(shape, type, Device());
  for (i64 first = 0; first < pass.shape[axis]; first += height) {
    const Array slab = whole.slice(axis, {first, first + height});
    const Array turned = copy(slab, scratch.slice(axis, {0, slab.shape(axis)}));
    Pass part = pass;
    part.shape[axis] = slab.shape(axis);
    for (int k = 0; k < pass.program.operands(); ++k)
      part.at[k].offset += first * pass.at[k].strides[axis];
    part.at[operand] = {
        address_of(turned),
        *broadcast_strides(turned.shape(), placement_of(turned).strides, part.shape)};
    map_in_slabs(part, traffic, operand + 1);
  }
}

/// A pass's reductions, which are its last operands.
struct Reductions {
  explicit Reductions(const Pass& of) : pass(of) {
    for (first = pass.program.operands(); pass.program.is_reduction(first - 1);) --first;
    count = pass.program.operands() - first;
    for (int i = 0; i < count; ++i) {
      const DType type = pass.program.operand_types[first + i];
      loops[i] = loop_for(sink(i).fold, type);
      folds[i] = fold_for(sink(i).fold, type);
    }
  }

  const Sink& sink(int i) const { return pass.program.sink_of(first + i); }
  i64 size(int i) const { return pass.size(first + i); }
  i64 split_offset(int i, i64 split) const { return split * pass.split_stride * size(i); }

  const Pass& pass;
  int first;
  int count;
  std::array<Loop, max_reductions> loops{};
  std::array<Fold, max_reductions> folds{};
};

/// Blocks lie along the reduced axes. Each is folded to one value, and then those are.
void reduce_along(Pass& pass, Split split) {
  const Dims kept = pass.axes(false);
  const Blocks blocks(pass, pass.axes(true));
  const i64 steps = blocks.count();
  split(ceil_div(steps, most_steps));
  const BlockLayout layout = blocks.layout(traffic_of(pass));
  const Reductions reductions(pass);
  const i64 results = count_of(pass, kept);
  cpu::parallel_ranges(results * pass.splits, work_of(pass), [&](Range range) {
    Machine machine(pass, layout);
    std::array<Register, max_reductions> folded;
    Block block;
    for (i64 item = range.begin; item < range.end; ++item) {
      // The results take turns at each part, so that what they share stays in the cache.
      const i64 part = item / results;
      const i64 count = std::min(most_steps, steps - part * most_steps);
      for (i64 step = 0; step < count; ++step) {
        blocks.locate(part * most_steps + step, block);
        advance(pass, kept, 0, item % results, block.at);
        machine.run(block);
        for (int i = 0; i < reductions.count; ++i) {
          reductions.folds[i](machine.values(reductions.sink(i).value), block.size(),
                              folded[i].bytes + step * reductions.size(i));
        }
      }
      for (int i = 0; i < reductions.count; ++i) {
        reductions.folds[i](
            folded[i].bytes, count,
            at_address(block.at[reductions.first + i] + reductions.split_offset(i, part)));
      }
    }
  });
}

/// Blocks lie along the kept axes, and are folded into each other. Neighbouring blocks go down the
/// reduced axes abreast, so that memory is read in longer runs.
void reduce_across(Pass& pass, Split split) {
  constexpr i64 run = 16;
  constexpr i64 sums = 8;
  const Dims reduced = pass.axes(true);
  const Blocks blocks(pass, pass.axes(false));
  const i64 steps = count_of(pass, reduced);
  split(ceil_div(steps, most_steps));
  const BlockLayout layout = blocks.layout(traffic_of(pass), static_cast<int>(reduced[0]));
  const Reductions reductions(pass);
  const i64 abreast = steps > 4 ? std::min(sums / reductions.count, blocks.across()) : 1;
  const i64 bands = ceil_div(blocks.count(), abreast);
  cpu::parallel_ranges(bands * pass.splits, work_of(pass), [&](Range range) {
    Machine machine(pass, layout);
    std::array<Register, sums> recent{};
    std::array<Register, sums> total{};
    std::array<Block, sums> starts;
    const auto add = [&](int i, i64 size, const std::byte* values, Register& into, bool is_first) {
      if (is_first) {
        std::memcpy(into.bytes, values, static_cast<std::size_t>(size * reductions.size(i)));
      } else {
        reductions.loops[i](into.bytes, values, values, into.bytes, round_up(size, loop_step));
      }
    };
    for (i64 item = range.begin; item < range.end; ++item) {
      const i64 part = item / bands;
      const i64 count = std::min(most_steps, steps - part * most_steps);
      const i64 first = item % bands * abreast;
      const i64 width = std::min(abreast, blocks.count() - first);
      for (i64 b = 0; b < width; ++b) blocks.locate(first + b, starts[b]);
      for (i64 step = 0; step < count; ++step) {
        for (i64 b = 0; b < width; ++b) {
          Block block = starts[b];
          advance(pass, reduced, 0, part * most_steps + step, block.at);
          machine.run(block);
          for (int i = 0; i < reductions.count; ++i) {
            const i64 k = b * reductions.count + i;
            const std::byte* values = machine.values(reductions.sink(i).value);
            add(i, block.size(), values, recent[k], step % run == 0);
            if (step % run < run - 1 && step < count - 1) continue;
            add(i, block.size(), recent[k].bytes, total[k], step < run);
            if (step < count - 1) continue;
            machine.store(starts[b], reductions.first + i, total[k].bytes, reductions.size(i),
                          reductions.split_offset(i, part));
          }
        }
      }
    }
  });
}

}  // namespace

void run_on_cpu(Pass& pass, Split split) {
  if (logging())
    log("cpu: {} instructions over {}{}", pass.program.code.size(), to_string(pass.shape),
        pass.reduces() ? ", reduced" : "");
  if (!pass.reduces()) return map_in_slabs(pass, traffic_of(pass));
  const bool long_rows = pass.is_reduced(pass.shape.size() - 1) && pass.shape.back() >= 32;
  (long_rows || count_of(pass, pass.axes(false)) < loop_step ? reduce_along : reduce_across)(pass,
                                                                                             split);
}

}  // namespace sennit::expr
