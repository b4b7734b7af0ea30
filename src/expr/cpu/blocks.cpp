#include "expr/cpu/blocks.hpp"

#include "cpu/host.hpp"

namespace sennit::expr::host {
namespace {

/// Shorter rows are laid end to end, since starting a kernel for each would cost more.
constexpr i64 least_single_row = piece_capacity / 2;
constexpr i64 prefetch_distance = 16 * KiB;
/// A cache line that two rows share cannot be streamed, so it is read from memory before it is
/// written. Rows of this many bytes hide that cost. Shorter ones go through a Streamer, which joins
/// them into whole lines.
constexpr i64 least_ragged_streamed_row = 8 * KiB;

bool is_worth_joining_rows(const Pass& pass, int row_axis, i64 columns) {
  if (row_axis == none || columns >= least_single_row) return false;
  if (columns < least_single_gapped_row || pass.reduces()) return true;
  for (int k = 0; k < pass.program.inputs(); ++k) {
    const Dims& strides = pass.at[k].strides;
    if (strides.back() == pass.size(k) && std::abs(strides[row_axis]) > columns * pass.size(k))
      return false;
  }
  return true;
}

/// Whether an input follows so closely behind another, as in a stencil, that it is in the cache.
bool trails_another(const Pass& pass, int operand) {
  const Dims& strides = pass.at[operand].strides;
  const i64 row_bytes = pass.shape.back() * strides.back();
  const i64 pitch = strides.size() > 1 ? strides[strides.size() - 2] : 0;
  for (int k = 0; k < pass.program.inputs(); ++k) {
    const i64 lead = pass.at[k].offset - pass.at[operand].offset;
    if (lead <= 0 || lead >= 128 * KiB || pass.at[k].strides != strides) continue;
    // The rows must overlap by at least half. Odd rows, say, lie in the gaps between even ones.
    if (pitch <= 0 || 2 * std::min(lead % pitch, pitch - lead % pitch) <= row_bytes) return true;
  }
  return false;
}

i64 distance_ahead(const Pass& pass, int operand, i64 columns, int next_axis) {
  const Dims& strides = pass.at[operand].strides;
  const i64 row_bytes = columns * strides.back();
  if (row_bytes <= 0 || strides.back() > cpu::cache_line / 2 ||
      !cpu::outgrows_near_caches(pass.distinct_bytes(operand)) || trails_another(pass, operand))
    return 0;
  if (next_axis == none || row_bytes >= 4 * prefetch_distance || strides[next_axis] == 0)
    return prefetch_distance;
  return ceil_div(prefetch_distance, row_bytes) * strides[next_axis];
}

/// Whether every piece of an output starts a cache line.
bool has_aligned_pieces(const Pass& pass, int operand, int row_axis, i64 piece_rows) {
  i64 bits = pass.at[operand].offset;
  for (int axis = 0; axis + 1 < pass.shape.size(); ++axis)
    bits |= pass.at[operand].strides[axis] * (axis == row_axis ? piece_rows : 1);
  return bits % cpu::cache_line == 0;
}

bool is_worth_streaming(const Pass& pass, int output, i64 traffic) {
  if (traffic <= cpu::limits().cache_bytes ||
      !cpu::outgrows_near_caches(pass.distinct_bytes(output)))
    return false;
  // An output that is also an input has just been read into the cache.
  for (int k = 0; k < pass.program.inputs(); ++k) {
    if (pass.at[k].offset == pass.at[output].offset) return false;
  }
  return true;
}

}  // namespace

BlockLayout::BlockLayout(const Pass& pass, int row_axis, i64 block_columns, int next_axis)
    : columns(block_columns) {
  variant.generated_set =
      cpu::limits().generates_code ? cpu::instruction_set() : cpu::InstructionSet::other;
  variant.joins_rows = is_worth_joining_rows(pass, row_axis, columns);
  piece_rows = variant.joins_rows ? piece_capacity / columns : 1;
  if (piece_rows > loop_step) piece_rows = round_down(piece_rows, loop_step);

  const i64 traffic = traffic_of(pass);
  prefetches_gathers = cpu::outgrows_near_caches(traffic);
  const int inputs = pass.program.inputs();
  for (int k = 0; k < pass.program.operands(); ++k) {
    const Dims& strides = pass.at[k].strides;
    column_strides[k] = strides.back();
    row_strides[k] = row_axis == none ? 0 : strides[row_axis];
    ahead[k] = 0;

    Access& access = variant.operands[k];
    const i64 size = pass.size(k);
    const bool varies = std::ranges::count(strides, 0) < strides.size();
    access.level = column_strides[k] != 0 || k >= inputs ? Level::element
                   : varies                              ? Level::row
                                                         : Level::pass;
    access.is_adjacent = access.level == Level::row
                             ? row_strides[k] == size
                             : column_strides[k] == size &&
                                   (!variant.joins_rows || row_strides[k] == columns * size);
    access.is_adjacent = (access.is_adjacent || pass.shape.back() == 1) &&
                         !is_complex(pass.program.operand_types[k]);

    if (k < inputs) {
      if (pass.tile != nullptr && pass.tile->ahead) {
        ahead[k] = (*pass.tile->ahead)[k];
      } else if (cpu::outgrows_near_caches(traffic)) {
        ahead[k] = distance_ahead(pass, k, columns, next_axis == none ? row_axis : next_axis);
      }
      access.is_far = ahead[k] != 0;
      continue;
    }
    access.is_far = streams[k] =
        pass.tile != nullptr ? pass.tile->streams[k] : is_worth_streaming(pass, k, traffic);
    if (access.is_far && columns * size < least_ragged_streamed_row &&
        !has_aligned_pieces(pass, k, row_axis, piece_rows))
      access.is_adjacent = false;
  }
}

void BlockLayout::divert(int operand, i64 size) {
  column_strides[operand] = size;
  row_strides[operand] = columns * size;
  variant.operands[operand] = {Level::element, true, false};
}

Pass part_of(Pass pass, const Box& box) {
  for (int axis = 0; axis < pass.shape.size(); ++axis) {
    pass.shape[axis] = box[axis].size();
    for (int k = 0; k < pass.program.operands(); ++k)
      pass.at[k].offset += box[axis].begin * pass.at[k].strides[axis];
  }
  return pass;
}

Offsets origins_of(const Pass& pass) {
  Offsets origins;
  for (int k = 0; k < pass.program.operands(); ++k) origins[k] = pass.at[k].offset;
  return origins;
}

int choose_row_axis(const Pass& pass) {
  // In a block of fewer elements, locating it costs more than taking the rows from a longer,
  // strided axis.
  constexpr i64 least_block = 96;
  const int next = pass.shape.size() - 2;
  if (next < 0) return none;
  if (pass.shape[next] * pass.shape.back() >= least_block) return next;
  return static_cast<int>(std::max_element(pass.shape.begin(), pass.shape.end() - 1) -
                          pass.shape.begin());
}

i64 traffic_of(const Pass& pass) {
  i64 bytes = 0;
  for (int k = 0; k < pass.program.operands(); ++k) bytes += pass.distinct_bytes(k);
  for (const Instruction& instruction : pass.program.code)
    bytes += instruction.op == Op::gather ? product(pass.shape) * size_of(instruction.type) : 0;
  return bytes;
}

i64 work_of(const Pass& pass) {
  i64 quick_bytes = 1;
  i64 slow_bytes = 0;
  for (int k = 0; k < pass.program.operands(); ++k) {
    const i64 stride = pass.at[k].strides.back();
    (stride == pass.size(k) ? quick_bytes : slow_bytes) += stride != 0 ? pass.size(k) : 0;
  }
  for (const Instruction& instruction : pass.program.code) {
    if (is_slow(instruction.op) || instruction.op == Op::gather) slow_bytes += 8;
    quick_bytes += cost_of(instruction.op) == 1 ? 1 : 0;
  }
  return product(pass.shape) * quick_bytes / cpu::cached_speedup + product(pass.shape) * slow_bytes;
}

}  // namespace sennit::expr::host
