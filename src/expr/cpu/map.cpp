// Passes without reductions. No result depends on how a pass is divided among blocks and threads.
#include "cpu/threads.hpp"
#include "expr/cpu/machine.hpp"
#include "expr/cpu/run.hpp"
#include "expr/cpu/seams.hpp"
#include "expr/cpu/transposed_inputs.hpp"

namespace sennit::expr::host {
namespace {

/// Returns each operand's address at the start of a plane of rows and columns. `index` numbers the
/// planes in row-major order over the other axes.
Offsets plane_at(const Pass& pass, int row_axis, i64 index) {
  Offsets at = origins_of(pass);
  const int operands = pass.program.operands();
  for (int axis = pass.shape.size() - 2; axis >= 0 && index > 0; --axis) {
    if (axis == row_axis) continue;
    const i64 position = index % pass.shape[axis];
    index /= pass.shape[axis];
    for (int k = 0; k < operands; ++k) at[k] += position * pass.at[k].strides[axis];
  }
  return at;
}

void map_blocks(const Pass& pass) {
  const int row_axis = choose_row_axis(pass);
  const i64 length = pass.shape.back();
  const i64 height = row_axis == none ? 1 : pass.shape[row_axis];
  const i64 planes = product(pass.shape) / (length * height);
  const BlockLayout layout(pass, row_axis, length);

  // Threads share out cells of about this many elements, and run neighbouring ones together.
  constexpr i64 cell = 4 * piece_capacity;
  const i64 cell_rows = layout.piece_rows;
  const i64 across = ceil_div(length, cell);
  const i64 down = ceil_div(height, cell_rows);
  // If rows lie on an outer axis, the planes share cache lines, so planes vary faster than rows.
  const bool planes_are_inner = row_axis != none && row_axis < pass.shape.size() - 2;

  cpu::parallel_ranges(planes * down * across, work_of(pass), [&](Range range) {
    Machine machine(pass, layout);
    for (i64 index = range.begin; index < range.end;) {
      const i64 left = range.end - index;
      const i64 column = index % across;
      const i64 line = index / across;
      const i64 row = planes_are_inner ? line / planes : line % down;
      const bool is_part_of_row = column > 0 || left < across;
      const i64 columns = is_part_of_row ? std::min(left, across - column) : across;
      const i64 rows = is_part_of_row || planes_are_inner ? 1 : std::min(left / across, down - row);
      Block block{{std::min(rows * cell_rows, height - row * cell_rows),
                   std::min(columns * cell, length - column * cell)},
                  plane_at(pass, row_axis, planes_are_inner ? line % planes : line / down)};
      for (int k = 0; k < pass.program.operands(); ++k)
        block.at[k] +=
            row * cell_rows * layout.row_strides[k] + column * cell * layout.column_strides[k];
      machine.run(block);
      index += rows * columns;
    }
  });
}

}  // namespace

void map(const Pass& pass) {
  split_at_seams(pass, [](const Pass& part) { untranspose_inputs(part, &map_blocks); });
}

}  // namespace sennit::expr::host
