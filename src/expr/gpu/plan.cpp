#include "expr/gpu/plan.hpp"

#include <algorithm>
#include <bit>

namespace sennit::expr {
namespace {

// A thread adds at most this many terms one after another, since a longer run would be less
// accurate than pairwise summation.
constexpr i64 most_steps = LONGEST_RUN;

/// A thread aims to have this many bytes of its widest input in flight.
constexpr i64 map_bytes_in_flight = 32;
constexpr i64 reduction_bytes_in_flight = 64;
constexpr i64 most_unrolled_slots = 4;
/// `reduce_short` and `reduce_pairs` give a thread at most this many results.
constexpr i64 most_results_per_thread = 4;
/// `reduce_short` takes results of at most this many terms, along one axis or along several.
constexpr i64 most_short_terms_on_one_axis = 7;
constexpr i64 most_short_terms_on_several_axes = 9;
/// `map_rows` takes rows of at least this many elements.
constexpr i64 least_long_row = 32 * ROW_TEAM;
/// A split reduction is split further until it has this many groups for each processor, or until a
/// thread has only this many steps.
constexpr i64 split_groups_per_processor = 32;
constexpr i64 least_split_steps = 8;

/// `map_tiles` needs groups of this many threads.
constexpr i64 least_tile_threads = 256;
/// A tile has one of these two sides. The large one is for small elements, if both axes are long
/// enough.
constexpr i64 small_tile_side = 32;
constexpr i64 large_tile_side = 64;
constexpr i64 least_extent_for_large_tiles = 48;
/// These limit the bytes in one element of all the staged inputs together.
constexpr i64 most_staged_bytes = 28;
constexpr i64 most_staged_bytes_in_large_tiles = 4;

i64 floor_power(i64 n) {
  return static_cast<i64>(std::bit_floor(static_cast<u64>(std::max<i64>(n, 1))));
}
i64 ceil_power(i64 n) { return static_cast<i64>(std::bit_ceil(static_cast<u64>(n))); }

bool is_gathered(const Program& program, int operand) {
  return std::ranges::any_of(program.code, [&](const Instruction& each) {
    return each.op == Op::gather && each.source == operand;
  });
}

/// Each thread of `reduce` keeps a slot's results in shared memory, so slots narrow until they fit.
void fit_results(const Pass& pass, const gpu::Limits& limits, Variant& variant) {
  if (pass.is_reduced(pass.shape.size() - 1)) return;
  i64 bytes = 0;
  for (int k = 0; k < pass.program.operands(); ++k)
    bytes += pass.program.is_reduction(k) ? pass.size(k) * limits.threads : 0;
  // Drivers keep a little of that memory for themselves.
  while (variant.vector > 1 && bytes * variant.vector >= limits.shared_bytes) variant.vector /= 2;
}

/// Returns how many elements a thread may handle at once, before the kernel compiles too slowly.
i64 most_elements(const Pass& pass) {
  const i64 length = std::ssize(pass.program.code) - pass.program.scalars;
  constexpr i64 long_program = 100;
  constexpr i64 medium_program = 24;
  return length > long_program ? 1 : length > medium_program ? 4 : pass.reduces() ? 16 : 8;
}

bool has_long_narrow_rows(const Pass& pass, const Variant& variant) {
  for (int k = 0; k < pass.program.operands(); ++k) {
    const i64 step = pass.at[k].strides.back();
    if (step != 0 && step != pass.size(k)) return false;
    if (is_gathered(pass.program, k)) return false;
  }
  return pass.shape.back() >= least_long_row && variant.vector <= 2 &&
         variant.vector * widest_load(pass) < 16;
}

void plan_rows(const Pass& pass, const gpu::Limits& limits, GpuPlan& plan) {
  Variant& variant = plan.variant;
  variant.skeleton = Skeleton::map_rows;
  variant.unroll = static_cast<u8>(std::max<i64>(
      std::min(most_elements(pass), map_bytes_in_flight / widest_load(pass)) / variant.vector, 1));
  plan.header.reduced = plan.extents[0];
  plan.extents[0] = ceil_div(plan.extents[0], ROW_TEAM * variant.unroll) * ROW_TEAM;
  plan.header.kept = product(plan.extents);
  plan.groups = ceil_div(plan.header.kept, limits.threads);
}

void plan_short_reduction(const Pass& pass, const gpu::Limits& limits, GpuPlan& plan) {
  Variant& variant = plan.variant;
  variant.skeleton = Skeleton::reduce_short;
  variant.length = static_cast<u8>(plan.header.reduced);
  const i64 elements = std::min(most_elements(pass), reduction_bytes_in_flight / widest_load(pass));
  const i64 results = std::clamp<i64>(elements / (plan.header.reduced * variant.vector), 1,
                                      most_results_per_thread);
  variant.unroll = static_cast<u8>(results * variant.length);
  plan.groups = ceil_div(plan.header.kept, results * limits.threads);
}

void plan_pairs(const Pass& pass, const gpu::Limits& limits, GpuPlan& plan) {
  Variant& variant = plan.variant;
  variant.skeleton = Skeleton::reduce_pairs;
  variant.unroll = static_cast<u8>(
      std::clamp<i64>(most_elements(pass) / variant.vector, 1, most_results_per_thread));
  plan.groups = ceil_div(plan.header.kept, i64{variant.unroll} * limits.threads);
}

/// Chooses the transposed inputs to read through tiles of shared memory. Returns the axis along
/// which they are contiguous, or `none` if there are none.
int choose_staged(const Pass& pass, const gpu::Limits& limits, Variant& variant) {
  if (limits.threads < least_tile_threads ||
      product(pass.shape) < limits.processors * limits.threads * 8)
    return none;
  // Each staged input takes a tile of shared memory, with one spare element in each row.
  const i64 most_bytes = std::min<i64>(
      most_staged_bytes, (limits.shared_bytes - 1) / (small_tile_side * (small_tile_side + 1)));
  int across = none;
  i64 bytes = 0;
  for (int k = 0; k < pass.program.inputs(); ++k) {
    const int axis = pass.transposed_axis(k);
    if (axis == none || (across != none && axis != across) || bytes + pass.size(k) > most_bytes)
      continue;
    across = axis;
    bytes += pass.size(k);
    variant.staged |= 1U << k;
  }
  if (across == none) return none;
  const bool is_large =
      bytes <= most_staged_bytes_in_large_tiles &&
      std::min(pass.shape.back(), pass.shape[across]) >= least_extent_for_large_tiles;
  variant.length = static_cast<u8>(is_large ? large_tile_side : small_tile_side);
  return across;
}

void plan_tiles(const Pass& pass, int across, GpuPlan& plan) {
  plan.variant.skeleton = Skeleton::map_tiles;
  plan.variant.unroll = 4;
  plan.axes.erase(static_cast<int>(std::ranges::find(plan.axes, across) - plan.axes.begin()));
  plan.axes.insert(1, across);
  plan.extents = permuted(pass.shape, plan.axes);
  plan.header.kept = plan.extents[0];
  plan.header.reduced = plan.extents[1];
  for (const int axis : {0, 1})
    plan.extents[axis] = ceil_div(plan.extents[axis], plan.variant.length);
  plan.groups = product(plan.extents);
}

void plan_reduction(const gpu::Limits& limits, GpuPlan& plan) {
  PassHeader& header = plan.header;
  const i64 threads = limits.threads;
  // Neighbouring threads follow the innermost axis. If there are too few results for a group, the
  // spare threads go along the reduced axes.
  const i64 spare = threads / std::min(ceil_power(header.kept), threads);
  const i64 lanes =
      plan.variant.inner_reduced
          ? std::max({floor_power(header.reduced / 8), header.reduced >= 8 ? i64{8} : 1,
                      std::min(spare, ceil_power(header.reduced))})
          : std::max(std::min<i64>(floor_power(header.reduced / 16), 8), spare);
  header.log_lanes = std::countr_zero(static_cast<u64>(std::min(lanes, threads)));
  const i64 kept_groups = ceil_div(header.kept, threads >> header.log_lanes);

  // Once there must be splits, more of them fill the device better.
  header.span = most_steps << header.log_lanes;
  while (header.span < header.reduced && header.span > (least_split_steps << header.log_lanes) &&
         kept_groups * ceil_div(header.reduced, header.span) <
             split_groups_per_processor * limits.processors) {
    header.span /= 2;
  }
  plan.splits = ceil_div(header.reduced, header.span);
  header.kept_groups = kept_groups;
  plan.groups = kept_groups * plan.splits;
}

/// Returns how many slots a thread loads before it computes the first.
u8 choose_unroll(const Pass& pass, i64 vector) {
  const i64 wanted = (pass.reduces() ? reduction_bytes_in_flight : map_bytes_in_flight) /
                     std::max<i64>(widest_load(pass), 2);
  return static_cast<u8>(
      std::clamp<i64>(std::min(wanted, most_elements(pass)) / vector, 1, most_unrolled_slots));
}

}  // namespace

i64 widest_load(const Pass& pass) {
  i64 bytes = 1;
  for (int k = 0; k < pass.program.inputs(); ++k) {
    if (pass.arrays[k] != nullptr &&
        (pass.at[k].strides.back() != 0 || is_gathered(pass.program, k))) {
      bytes = std::max(bytes, pass.size(k));
    }
  }
  return bytes;
}

bool varies(const Pass& pass, int operand, bool along_reduced_axes) {
  return std::ranges::any_of(pass.axes(along_reduced_axes),
                             [&](i64 axis) { return pass.at[operand].strides[axis] != 0; });
}

void choose_vector(const Pass& pass, Variant& variant) {
  // The lowest set bit of `bits` is the largest power of two that divides all that is ORed into it.
  i64 bits = pass.shape.back() | 8;
  for (int k = 0; k < pass.program.operands(); ++k) {
    const Placement& at = pass.at[k];
    if (pass.program.is_reduction(k) || is_gathered(pass.program, k)) continue;
    if (at.strides.back() == 0) {
      variant.uniform |= 1U << k;
      continue;
    }
    i64 starts = 16 | at.offset;
    for (int axis = 0; axis + 1 < pass.shape.size(); ++axis) starts |= at.strides[axis];
    bits |= at.strides.back() != pass.size(k) ? 1
            : pass.arrays[k] == nullptr       ? 0
                                              : starts / pass.size(k);
  }
  variant.vector = static_cast<u8>(bits & -bits);
  for (int k = 0; k < pass.program.inputs() && variant.vector > 1; ++k) {
    if (pass.arrays[k] != nullptr || pass.at[k].strides.back() == 0) continue;
    i64 starts = pass.at[k].offset;
    for (int axis = 0; axis + 1 < pass.shape.size(); ++axis) starts |= pass.at[k].strides[axis];
    if (starts % variant.vector == 0) variant.aligned |= 1U << k;
  }
}

GpuPlan begin_plan(const Pass& pass, const gpu::Limits& limits) {
  GpuPlan plan;
  Variant& variant = plan.variant;
  const int operands = pass.program.operands();
  variant.log_threads = limits.log_threads();
  variant.rank = static_cast<u8>(pass.shape.size());
  variant.words = static_cast<u16>(FIRST_AXIS_WORD(operands, variant.rank) + pass.program.scalars);
  // Each operand also has a pointer among the arguments, and so has the buffer of words.
  const auto argument_bytes =
      static_cast<i64>(sizeof(PassHeader) + 8 * (variant.words + max_operands + 2));
  variant.words_in_buffer = argument_bytes > limits.argument_bytes;
  variant.wide_indices = product(pass.shape) > limits.max_narrow_offset / 2;
  for (int k = 0; k < operands; ++k) {
    const Range span = byte_span(pass.shape, {0, pass.at[k].strides}, 16);
    variant.wide_indices = variant.wide_indices || span.size() > limits.max_narrow_offset / 2;
  }
  plan.axes = pass.axes(false);
  variant.kept_rank = static_cast<u8>(plan.axes.size());
  return plan;
}

void count_slots(const Pass& pass, GpuPlan& plan) {
  Variant& variant = plan.variant;
  const int inner = pass.shape.size() - 1;
  for (const i64 axis : pass.axes(true)) plan.axes.push_back(axis);
  plan.header.kept = plan.header.reduced = 1;
  for (const i64 axis : plan.axes) {
    plan.extents.push_back(pass.shape[axis] / (axis == inner ? variant.vector : 1));
    (plan.extents.size() <= variant.kept_rank ? plan.header.kept : plan.header.reduced) *=
        plan.extents.back();
  }
  variant.inner_reduced = pass.is_reduced(inner);
  for (int k = 0; k < pass.program.inputs() && pass.reduces(); ++k) {
    if (!varies(pass, k, true)) variant.row_constant |= 1U << k;
  }
}

bool suits_a_thread_per_result(const Pass& pass, const GpuPlan& plan, const gpu::Limits& limits) {
  if (plan.header.reduced > most_steps * most_steps ||
      plan.header.kept < 4 * limits.processors * limits.threads)
    return false;
  for (int k = 0; k < pass.program.operands(); ++k) {
    if (pass.arrays[k] != nullptr &&
        (is_gathered(pass.program, k) || (varies(pass, k, true) && varies(pass, k, false))))
      return false;
  }
  return true;
}

GpuPlan plan_pass(const Pass& pass, const gpu::Limits& limits) {
  GpuPlan plan = begin_plan(pass, limits);
  Variant& variant = plan.variant;
  if (const int across = choose_staged(pass, limits, variant); across != none) {
    plan_tiles(pass, across, plan);
    return plan;
  }

  choose_vector(pass, variant);
  fit_results(pass, limits, variant);
  variant.unroll = choose_unroll(pass, variant.vector);
  count_slots(pass, plan);
  if (!pass.reduces() && has_long_narrow_rows(pass, variant)) {
    plan_rows(pass, limits, plan);
    return plan;
  }
  // `uniform` means nothing for slots of one element, and clearing it lets more passes share a
  // kernel.
  if (variant.vector == 1) variant.uniform = 0;
  if (!pass.reduces()) {
    plan.groups = ceil_div(plan.header.kept, i64{variant.unroll} * limits.threads);
  } else if (variant.inner_reduced &&
             plan.header.reduced * variant.vector <=
                 std::min<i64>(most_elements(pass), variant.rank == variant.kept_rank + 1
                                                        ? most_short_terms_on_one_axis
                                                        : most_short_terms_on_several_axes) &&
             plan.header.kept >= limits.threads) {
    plan_short_reduction(pass, limits, plan);
  } else if (suits_a_thread_per_result(pass, plan, limits)) {
    plan_pairs(pass, limits, plan);
  } else {
    variant.skeleton = Skeleton::reduce;
    plan_reduction(limits, plan);
  }
  return plan;
}

}  // namespace sennit::expr
