// Passes with reductions. How they are cut up depends on the layout alone, so they give the same
// bits on any number of threads.
//
// A routine leaves a block's terms in a buffer. If the columns are reduced, each row is folded to
// one value. The blocks along the reduced axes are then added up position by position. If the rows
// are reduced, they are folded into each other at the end.
#include <bit>
#include <cstring>

#include "cpu/addresses.hpp"
#include "cpu/threads.hpp"
#include "expr/cpu/folds.hpp"
#include "expr/cpu/machine.hpp"
#include "expr/cpu/run.hpp"

namespace sennit::expr::host {
namespace {

/// This size keeps a block's terms, and the sums that they are added to, in the L1 cache.
constexpr i64 term_bytes = 16 * KiB;
/// Blocks are added up in runs of this many, and then up to this many runs are added together. The
/// two levels keep the rounding errors small.
constexpr i64 run_length = 16;
constexpr i64 most_steps = run_length * run_length;

// How a reduction is divided into blocks.
struct Blocking {
  Blocking(const Pass& pass, i64 bytes_per_element)
      : column_axis(pass.shape.size() - 1),
        row_axis(choose_row_axis(pass)),
        folds_rows(pass.is_reduced(column_axis)) {
    const i64 capacity = most_terms(bytes_per_element);
    const i64 length = pass.shape.back();
    block.columns = std::min(length, capacity);
    if (2 * length > capacity) row_axis = none;
    block.rows = row_axis == none ? 1 : std::min(capacity / length, pass.shape[row_axis]);
    if (block.rows > loop_step && block.rows < pass.shape[row_axis])
      block.rows = round_down(block.rows, loop_step);
    rows_are_reduced = row_axis == none || pass.is_reduced(row_axis);
  }

  i64 step_along(int axis) const {
    return axis == column_axis ? block.columns : axis == row_axis ? block.rows : 1;
  }

  int column_axis;
  int row_axis;
  bool folds_rows;
  bool rows_are_reduced;
  /// The size of a full block. The last one along an axis may be smaller.
  Extents block{};
};

/// This numbers the blocks' positions along either the reduced axes or the others.
class BlockPositions {
 public:
  BlockPositions(const Pass& pass, const Blocking& blocking, bool reduced)
      : pass_(pass), blocking_(blocking), axes_(pass.axes(reduced)) {
    for (const i64 axis : axes_)
      counts_.push_back(ceil_div(pass.shape[axis], blocking.step_along(axis)));
  }

  i64 count() const { return product(counts_); }
  int innermost_axis() const { return static_cast<int>(axes_[0]); }

  /// Moves a block from position 0 to position `index`, and clips it to the pass's shape.
  void move(Block& block, i64 index) const {
    for (int i = 0; i < axes_.size() && index > 0; ++i) {
      const auto axis = static_cast<int>(axes_[i]);
      const bool is_last = i + 1 == axes_.size();
      const i64 first = (is_last ? index : index % counts_[i]) * blocking_.step_along(axis);
      if (!is_last) index /= counts_[i];
      for (int k = 0; k < pass_.program.operands(); ++k)
        block.at[k] += first * pass_.at[k].strides[axis];
      const i64 left = pass_.shape[axis] - first;
      if (axis == blocking_.column_axis) block.columns = std::min(block.columns, left);
      if (axis == blocking_.row_axis) block.rows = std::min(block.rows, left);
    }
  }

 private:
  const Pass& pass_;
  const Blocking& blocking_;
  Dims axes_;
  Dims counts_;
};

/// One reduction's buffers, and the blocks that have been added up in them.
class Accumulator {
 public:
  static constexpr i64 buffer_count = 4;

  Accumulator() = default;
  Accumulator(Op fold, DType type, std::byte* buffers, i64 buffer_bytes)
      : folds_(folds_for(fold, type)),
        size_(size_of(type)),
        terms_(buffers),
        row_values_(buffers + buffer_bytes),
        recent_{buffers + 2 * buffer_bytes},
        total_{buffers + 3 * buffer_bytes} {}

  std::byte* terms() const { return terms_; }

  void add(const Blocking& blocking, Extents block) {
    if (!blocking.folds_rows) {
      add_to(recent_, terms_, block.size());
    } else {
      if (blocking.rows_are_reduced) block = {1, block.size()};
      folds_.fold_rows(terms_, block.rows, block.columns, row_values_);
      add_to(recent_, row_values_, block.rows);
    }
    if (++steps_ % run_length == 0) add_to(total_, recent_.values, std::exchange(recent_.count, 0));
  }

  /// Returns the results, and resets the accumulator. `columns` is the width of the blocks.
  const std::byte* finish(const Blocking& blocking, i64 columns) {
    if (recent_.count > 0) add_to(total_, recent_.values, recent_.count);
    const bool folds_down = !blocking.folds_rows && blocking.rows_are_reduced;
    for (i64 rows = folds_down ? total_.count / columns : 1; rows > 1; rows -= rows / 2) {
      folds_.accumulate(total_.values, total_.values + (rows - rows / 2) * columns * size_,
                        rows / 2 * columns);
    }
    steps_ = recent_.count = total_.count = 0;
    return total_.values;
  }

 private:
  struct Sums {
    std::byte* values = nullptr;
    i64 count = 0;
  };

  /// Adds `values` to `sums`. If there are no sums yet, the two just swap buffers.
  void add_to(Sums& sums, std::byte*& values, i64 count) const {
    if (sums.count == 0) {
      std::swap(sums.values, values);
    } else {
      folds_.accumulate(sums.values, values, std::min(count, sums.count));
      const i64 known = sums.count * size_;
      if (count > sums.count)
        std::memcpy(sums.values + known, values + known,
                    static_cast<std::size_t>(count * size_ - known));
    }
    sums.count = std::max(sums.count, count);
  }

  Folds folds_{};
  i64 size_ = 0;
  std::byte* terms_ = nullptr;
  std::byte* row_values_ = nullptr;
  Sums recent_;
  Sums total_;
  i64 steps_ = 0;
};

/// Returns how many blocks each part of a split reduction adds up. A large pass gets enough parts
/// for any machine's threads, so that its result need not depend on their number.
i64 steps_for_each_part(const Pass& pass, i64 blocks) {
  constexpr i64 least_shared_elements = 32 * KiB;
  constexpr i64 wanted_parts = 64;
  if (pass.tile != nullptr || product(pass.shape) < least_shared_elements) return most_steps;
  return std::clamp(blocks / wanted_parts, run_length / 2, most_steps);
}

}  // namespace

std::byte* accumulator_memory() {
  struct alignas(cpu::cache_line) Memory {
    std::byte
        bytes[Accumulator::buffer_count * (term_bytes + max_reductions * 3 * cpu::cache_line)];
  };
  thread_local const auto memory = std::make_unique<Memory>();
  return memory->bytes;
}

i64 most_terms(i64 bytes_per_element) {
  return std::bit_floor(static_cast<u64>(term_bytes / bytes_per_element));
}

void reduce(Pass& pass, Split split) {
  const Program& program = pass.program;
  const int operands = program.operands();
  int first = operands;
  i64 bytes_per_element = 0;
  while (program.is_reduction(first - 1)) bytes_per_element += pass.size(--first);

  const Blocking blocking(pass, bytes_per_element);
  const BlockPositions results(pass, blocking, false);
  const BlockPositions steps(pass, blocking, true);
  const i64 result_count = results.count();
  const i64 step_count = steps.count();
  const i64 part_steps = steps_for_each_part(pass, result_count * step_count);
  split(ceil_div(step_count, part_steps));

  const bool jumps = blocking.row_axis == none && !blocking.folds_rows && step_count > 1;
  BlockLayout layout(pass, blocking.row_axis, blocking.block.columns,
                     jumps ? steps.innermost_axis() : none);
  for (int k = first; k < operands; ++k) layout.divert(k, pass.size(k));

  const Offsets origins = origins_of(pass);
  cpu::parallel_ranges(result_count * pass.splits, work_of(pass), [&](Range range) {
    Machine machine(pass, layout);
    std::array<Accumulator, max_reductions> accumulators;
    std::byte* memory = accumulator_memory();
    for (int k = first; k < operands; ++k) {
      const i64 bytes =
          round_up(blocking.block.size() * pass.size(k), cpu::cache_line) + 2 * cpu::cache_line;
      accumulators[k - first] = {program.sink_of(k).fold, program.operand_types[k], memory, bytes};
      memory += Accumulator::buffer_count * bytes;
    }
    for (i64 item = range.begin; item < range.end; ++item) {
      // One part of every result runs before the next, so that shared inputs stay in the cache.
      const i64 part = pass.splits == 1 ? 0 : item / result_count;
      Block start;
      start.start_at(blocking.block, origins, operands);
      results.move(start, item - part * result_count);

      for (i64 step = part * part_steps; step < std::min((part + 1) * part_steps, step_count);
           ++step) {
        Block block;
        block.start_at(start, start.at, operands);
        steps.move(block, step);
        for (int k = first; k < operands; ++k)
          block.at[k] = cpu::address_of(accumulators[k - first].terms());
        machine.run(block);
        for (int k = first; k < operands; ++k) accumulators[k - first].add(blocking, block);
      }

      const Extents kept{blocking.rows_are_reduced ? 1 : start.rows,
                         blocking.folds_rows ? 1 : start.columns};
      for (int k = first; k < operands; ++k) {
        const Dims& strides = pass.at[k].strides;
        const Rectangle to{start.at[k] + part * pass.split_stride * pass.size(k),
                           kept.rows > 1 ? strides[blocking.row_axis] : 0, strides.back()};
        machine.write(k, accumulators[k - first].finish(blocking, start.columns), pass.size(k), to,
                      kept);
      }
    }
  });
}

}  // namespace sennit::expr::host
