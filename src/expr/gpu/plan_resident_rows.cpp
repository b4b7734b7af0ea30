// Sharing rows out among threads, so that each row stays in their registers.
#include <algorithm>
#include <bit>

#include "expr/gpu/plan.hpp"

namespace sennit::expr {
namespace {

constexpr i64 warp_lanes = 32;
constexpr i64 large_group = 1024;
/// Teams (the threads that share a row) of up to a warp are packed into groups of this many
/// threads. A team that is larger than a warp has at least this many threads too.
constexpr i64 small_group = 128;
// The speeds quoted below were measured on an H200, and are in TB/s.
/// A thread gives at most this many 32-bit registers to its part of a row. A layer norm of 5,120
/// floats ran at 3.9, and at 3.0 with half the registers and twice the threads.
constexpr i64 most_words = 32;
/// A team within a warp does better with more threads and fewer registers in each. A softmax of 40
/// floats ran at 4.0 that way, against 3.4.
constexpr i64 words_in_small_teams = 16;
/// A thread reads this many words at a time from a row that overflows its registers. A softmax of
/// 50,257 elements ran at 2.4, and at 2.2 with 16 words.
constexpr i64 overflow_words = 8;
/// A row may be this many times as long as the part in registers. The rest is read again from the
/// cache for each use, and longer rows would fall out of it.
constexpr i64 most_times_held = 8;
/// A team's stores fill at least a 32-byte memory sector, since part of one costs as much as the
/// whole.
constexpr i64 sector_words = 8;
/// Larger tiles of packed rows leave too few groups on a processor.
constexpr i64 most_tile_bytes = 32 * KiB;
/// Up to this many elements, one launch is faster than several, even if it leaves most processors
/// idle.
constexpr i64 few_elements = 1 << 17;

/// Rounds a count up to one of 1, 2, 3, 4, 6, 8, 12 and so on. These leave few slots idle, yet need
/// few distinct kernels.
i64 rounded_count(i64 count) {
  const auto power = static_cast<i64>(std::bit_ceil(static_cast<u64>(count)));
  return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

/// Marks the inputs that vary both within a row and between rows, and returns the registers that a
/// slot of them takes. The others are small enough to stay in the cache.
i64 choose_held(const Pass& pass, Variant& variant) {
  i64 words = 0;
  for (const Instruction& instruction : pass.program.code) {
    const int k = instruction.source;
    if (instruction.op != Op::load || (variant.staged >> k & 1) != 0) continue;
    if (!varies(pass, k, true) || (variant.kept_rank > 0 && !varies(pass, k, false))) continue;
    variant.staged |= 1U << k;
    words += ceil_div(pass.size(k) * variant.vector, 4);
  }
  return std::max<i64>(words, 1);
}

bool has_dense_rows(const Pass& pass) {
  if (pass.axes(true) != Dims{pass.shape.size() - 1} ||
      std::ranges::count(pass.program.code, Op::gather, &Instruction::op) > 0)
    return false;
  for (int k = 0; k < pass.program.operands(); ++k) {
    const i64 step = pass.at[k].strides.back();
    if (step != 0 && step != pass.size(k)) return false;
  }
  return true;
}

/// Returns how many elements a thread may handle at once, before the kernel compiles too slowly.
i64 most_unrolled_elements(const Program& program) {
  const i64 length = std::ssize(program.code) - program.scalars;
  constexpr i64 long_program = 160;
  constexpr i64 medium_program = 80;
  return length > long_program ? 8 : length > medium_program ? 16 : 32;
}

/// Returns the threads that share a row of `slots` slots. A slot takes `words` registers, and a
/// thread holds at most `most` slots.
i64 team_size(i64 slots, i64 words, i64 most, const gpu::Limits& limits) {
  const auto lanes_holding = [&](i64 each) {
    return static_cast<i64>(std::bit_ceil(static_cast<u64>(ceil_div(slots, each))));
  };
  if (slots > warp_lanes * most) {
    return std::min(std::max(lanes_holding(most), small_group),
                    limits.has_large_groups ? large_group : limits.threads);
  }
  const i64 filling_a_sector =
      std::min(static_cast<i64>(std::bit_floor(static_cast<u64>(ceil_div(sector_words, words)))),
               lanes_holding(3));
  return std::min(std::max(lanes_holding(std::clamp<i64>(words_in_small_teams / words, 1, most)),
                           filling_a_sector),
                  warp_lanes);
}

/// The bytes in one element of all the operands that go through tiles, or 0 if any of them is not
/// one aligned stretch of memory.
i64 tiled_bytes(const Pass& pass, const Variant& variant) {
  i64 bytes = 0;
  for (int k = 0; k < pass.program.operands(); ++k) {
    const bool is_tiled = k < pass.program.inputs()
                              ? (variant.staged >> k & 1) != 0
                              : pass.program.sink_of(k).action == Action::store;
    if (!is_tiled) continue;
    const Placement& at = pass.at[k];
    if (at.offset % 16 != 0 || at.strides != Dims{pass.shape[1] * pass.size(k), pass.size(k)})
      return 0;
    bytes += pass.size(k);
  }
  return bytes;
}

/// Returns nothing unless the rows are short, lie end to end, and cannot be read in wide slots.
std::optional<GpuPlan> plan_packed_rows(const Pass& pass, const gpu::Limits& limits) {
  if (pass.shape.size() != 2 || !has_dense_rows(pass) || limits.threads < small_group ||
      product(pass.shape) < limits.processors * limits.threads * 8)
    return std::nullopt;
  GpuPlan plan = begin_plan(pass, limits);
  Variant& variant = plan.variant;
  choose_vector(pass, variant);
  const i64 slot_bytes = i64{variant.vector} * widest_load(pass);
  variant.vector = 1;
  variant.aligned = 0;
  count_slots(pass, plan);
  const i64 words = choose_held(pass, variant);
  const i64 most =
      std::clamp<i64>(words_in_small_teams / words, 1, most_unrolled_elements(pass.program));
  const auto lanes =
      static_cast<i64>(std::bit_ceil(static_cast<u64>(ceil_div(pass.shape[1], most))));
  // Idle slots cost the most in this kernel, so the count is rounded up only to an even number.
  const i64 share = ceil_div(pass.shape[1], lanes);
  const i64 held = round_up(share, share > 4 ? 2 : 1);
  const i64 tile_bytes = tiled_bytes(pass, variant) * small_group * held * PACKED_ROUNDS(held);
  // A tile of sixteen rows or more starts on a 16-byte boundary, whatever their length and type.
  if (slot_bytes >= 16 || variant.staged == 0 || 16 * lanes > small_group || tile_bytes == 0 ||
      tile_bytes > std::min(most_tile_bytes, limits.shared_bytes - 2 * KiB))
    return std::nullopt;
  variant.skeleton = Skeleton::packed_rows;
  variant.has_dense_rows = 1;
  variant.log_threads = static_cast<u8>(std::countr_zero(static_cast<u64>(small_group)));
  variant.unroll = static_cast<u8>(held);
  variant.team = lanes == 1 ? 1 : 0;
  plan.header.log_lanes = std::countr_zero(static_cast<u64>(lanes));
  plan.groups = ceil_div(pass.shape[0], small_group / lanes * PACKED_ROUNDS(held));
  return plan;
}

}  // namespace

std::optional<GpuPlan> plan_resident_rows(const Pass& pass, const gpu::Limits& limits) {
  if (std::optional<GpuPlan> packed = plan_packed_rows(pass, limits)) return packed;
  GpuPlan plan = begin_plan(pass, limits);
  Variant& variant = plan.variant;
  variant.skeleton = Skeleton::resident_rows;
  const bool lies_along_rows = pass.is_reduced(pass.shape.size() - 1);
  if (lies_along_rows) choose_vector(pass, variant);
  count_slots(pass, plan);
  variant.has_dense_rows = has_dense_rows(pass) ? 1 : 0;
  if (variant.vector == 1 && variant.has_dense_rows == 0) variant.uniform = 0;
  const i64 rows = plan.header.kept;
  const i64 slots = plan.header.reduced;

  const i64 words = choose_held(pass, variant);
  const i64 most = std::max<i64>(
      std::min(most_words / words, most_unrolled_elements(pass.program) / variant.vector), 1);
  // If the innermost axis is kept, adjacent threads must take adjacent rows, so each thread has to
  // hold a whole row.
  if (!lies_along_rows && slots > most) return std::nullopt;
  const bool has_teams =
      lies_along_rows && (slots > LONGEST_RUN || !suits_a_thread_per_result(pass, plan, limits));
  const i64 lanes = has_teams ? team_size(slots, words, most, limits) : 1;
  const i64 least_group = std::min<i64>(small_group, limits.threads);

  const i64 held = std::min(rounded_count(ceil_div(slots, lanes)), most);
  const i64 threads = std::max(lanes, least_group);
  plan.groups = ceil_div(rows * lanes, threads);
  const bool fills_device =
      2 * plan.groups >= limits.processors || product(pass.shape) <= few_elements;
  if (!fills_device || slots > most_times_held * held * lanes) return std::nullopt;
  variant.log_threads = static_cast<u8>(std::countr_zero(static_cast<u64>(threads)));
  variant.unroll = static_cast<u8>(held);
  variant.length =
      static_cast<u8>(slots > held * lanes ? std::clamp<i64>(overflow_words / words, 1, held) : 0);
  variant.team = static_cast<u16>(lanes >= warp_lanes ? lanes : 0);
  plan.header.log_lanes = std::countr_zero(static_cast<u64>(lanes));
  return plan;
}

}  // namespace sennit::expr
