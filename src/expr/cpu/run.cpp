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
constexpr i64 prefetch_distance = 16 * KiB;

void advance(const Pass& pass, const Dims& axes, int first, i64 index, Offsets& at) {
  for (int i = first; i < axes.size() && index > 0; ++i) {
    const i64 position = i + 1 == axes.size() ? index : index % pass.shape[axes[i]];
    if (i + 1 < axes.size()) index /= pass.shape[axes[i]];
    for (int k = 0; k < pass.program.operands(); ++k)
      at[k] += position * pass.at[k].strides[axes[i]];
  }
}

/// Each operand's address at an index into some of the axes.
Offsets origin_at(const Pass& pass, const Dims& axes, i64 index) {
  Offsets at;
  for (int k = 0; k < pass.program.operands(); ++k) at[k] = pass.at[k].offset;
  advance(pass, axes, 0, index, at);
  return at;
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
    layout.streaming = traffic > cpu::limits().cache_bytes;
    const bool fetches = cpu::outgrows_near_caches(traffic);
    for (int k = 0; k < pass_.program.operands(); ++k) {
      const Dims& strides = pass_.at[k].strides;
      const i64 step = layout.column_strides[k] = strides[axes_[0]];
      layout.row_strides[k] = axes_.size() > 1 ? strides[axes_[1]] : 0;
      if (k >= pass_.program.inputs()) continue;
      if (fetches && step > 0 && step <= 32 && !trails_another(pass_, k)) {
        const bool far_steps = next_axis != none && std::abs(strides[next_axis]) > step;
        layout.ahead[k] = far_steps ? (across_ > 1 ? 3 : 9) * strides[next_axis]
                                    : std::max(2 * block_capacity * step, prefetch_distance);
      }
      // An output that is also an input has just been read into the cache.
      for (int out = pass_.program.inputs(); out < pass_.program.operands(); ++out) {
        layout.streaming = layout.streaming && pass_.at[out].offset != pass_.at[k].offset;
      }
    }
    return layout;
  }

  /// Visits a range of the blocks in order. `origin` is where the first of all would be.
  template <class Visitor>
  void for_each(Range indices, const Offsets& origin, const Visitor& visit) const {
    const int operands = pass_.program.operands();
    const i64 inner = axes_[0];
    Block block;
    for (i64 index = indices.begin; index < indices.end;) {
      for (i64 column = locate(index, origin, block); column < length_ && index < indices.end;
           ++index, column += columns_) {
        block.columns = std::min(columns_, length_ - column);
        visit(block);
        for (int k = 0; k < operands; ++k) block.at[k] += columns_ * pass_.at[k].strides[inner];
      }
    }
  }

 private:
  /// Sets a block's rows and addresses, and returns its first column.
  i64 locate(i64 index, const Offsets& origin, Block& block) const {
    const i64 column = (axes_.size() == 1 ? index : index % across_) * columns_;
    index = axes_.size() == 1 ? 0 : index / across_;
    const i64 row = (axes_.size() <= 2 ? index : index % down_) * rows_;
    block.rows = std::min(rows_, height_ - row);
    for (int k = 0; k < pass_.program.operands(); ++k) {
      const Placement& at = pass_.at[k];
      block.at[k] =
          origin[k] + column * at.strides[axes_[0]] + (row > 0 ? row * at.strides[axes_[1]] : 0);
    }
    if (axes_.size() > 2) advance(pass_, axes_, 2, index / down_, block.at);
    return column;
  }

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
    blocks.for_each(range, origin_at(pass, {}, 0), [&](const Block& block) { machine.run(block); });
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
      const Sink& sink = pass.program.sink_of(first + i);
      values[i] = sink.value;
      sizes[i] = size_of(type);
      loops[i] = loop_for(sink.fold, type);
      folds[i] = fold_for(sink.fold, type);
    }
  }

  i64 split_offset(int i, i64 split) const { return split * pass.split_stride * sizes[i]; }

  const Pass& pass;
  int first;
  int count;
  /// The instructions whose results are folded.
  std::array<int, max_reductions> values{};
  std::array<i64, max_reductions> sizes{};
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
    for (i64 item = range.begin; item < range.end; ++item) {
      // The results take turns at each part, so that what they share stays in the cache.
      const i64 part = item / results;
      const Range own{part * most_steps, std::min((part + 1) * most_steps, steps)};
      const Offsets origin = origin_at(pass, kept, item % results);
      i64 step = 0;
      blocks.for_each(own, origin, [&](const Block& block) {
        machine.run(block);
        for (int i = 0; i < reductions.count; ++i) {
          reductions.folds[i](machine.values(reductions.values[i]), block.size(),
                              folded[i].bytes + step * reductions.sizes[i]);
        }
        ++step;
      });
      for (int i = 0; i < reductions.count; ++i) {
        reductions.folds[i](
            folded[i].bytes, own.size(),
            at_address(origin[reductions.first + i] + reductions.split_offset(i, part)));
      }
    }
  });
}

/// Blocks lie along the kept axes, and are folded into each other. Neighbouring blocks go down the
/// reduced axes abreast, so that memory is read in longer runs.
void reduce_across(Pass& pass, Split split) {
  constexpr i64 run = 16;
  constexpr i64 sums = max_reductions;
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
    const auto add = [&](int i, i64 size, const std::byte* values, Register& into, bool is_first) {
      if (is_first) {
        std::memcpy(into.bytes, values, static_cast<std::size_t>(size * reductions.sizes[i]));
      } else {
        reductions.loops[i](into.bytes, values, values, into.bytes, round_up(size, loop_step));
      }
    };
    for (i64 item = range.begin; item < range.end; ++item) {
      const i64 part = item / bands;
      const i64 count = std::min(most_steps, steps - part * most_steps);
      const i64 first = item % bands * abreast;
      const Range band{first, std::min(first + abreast, blocks.count())};
      for (i64 step = 0; step < count; ++step) {
        const Offsets origin = origin_at(pass, reduced, part * most_steps + step);
        i64 k = 0;
        blocks.for_each(band, origin, [&](const Block& block) {
          machine.run(block);
          for (int i = 0; i < reductions.count; ++i, ++k) {
            add(i, block.size(), machine.values(reductions.values[i]), recent[k], step % run == 0);
            if (step % run < run - 1 && step < count - 1) continue;
            if (count > run) add(i, block.size(), recent[k].bytes, total[k], step < run);
            if (step < count - 1) continue;
            machine.store(block, reductions.first + i, (count > run ? total : recent)[k].bytes,
                          reductions.sizes[i], reductions.split_offset(i, part));
          }
        });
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
