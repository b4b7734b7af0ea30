// Planning rows.cl.
#include <bit>
#include <cstring>

#include "copy/gpu/plan.hpp"

namespace sennit::copying {
namespace {

// Slots and columns are counted in 32 bits, with room for a group that runs past the end.
constexpr i64 most_slots = i64{1} << 30;
// Ranks up to this get their own kernel. Higher ones share one.
constexpr int unrolled_rank = 3;

/// Returns the bitwise or of the strides between rows. Its low zero bits give their alignment.
i64 row_starts(const Move& move, const Placement& side) {
  i64 bits = 0;
  for (int axis = 0; axis < move.inner(); ++axis) bits |= side.strides[axis];
  return bits;
}

i64 choose_vector(const Move& move) {
  const i64 length = move.shape.back();
  if (move.out.strides.back() != move.out_size()) return 1;
  const i64 widest = chunk_bytes / std::max(move.src_size(), move.out_size());
  // Neighbouring threads read neighbouring elements of a strided source, unless they are tiny.
  const i64 step = std::abs(move.src.strides.back());
  if (step > move.src_size() && move.out_size() >= 4) return 1;
  if (length >= 4 * widest) return widest;
  // A short row takes only the chunks that divide it.
  const i64 bits =
      (move.out.offset | row_starts(move, move.out)) / move.out_size() | length | widest;
  return bits & -bits;
}

Access choose_access(const Move& move, i64 vector) {
  if (!move.has_source) return Access::no_source;
  const i64 step = move.src.strides.back();
  const i64 bytes = vector * move.src_size();
  if (vector == 1 || std::abs(step) != move.src_size()) return Access::by_element;
  // `bits` collects the address that the first aligned output chunk reads, and the shifts between
  // source and output from row to row. Chunks are aligned only if all of them are.
  const i64 column = modulo(-move.out.offset / move.out_size(), vector) - move.before(move.inner());
  i64 bits = move.src.offset + column * step + (step < 0 ? (vector - 1) * step : 0);
  bits |=
      row_starts(move, move.src) | row_starts(move, move.out) / move.out_size() * move.src_size();
  if (bits % bytes == 0) return Access::aligned_chunk;
  return bytes >= 4 ? Access::shifted_chunk : Access::by_element;
}

RowAxis describe_axis(const Move& move, int axis) {
  return {move.src.strides[axis],
          move.out.strides[axis],
          move.before(axis),
          move.src_length(axis),
          gpu::make_divisor(move.shape[axis]),
          0};
}

}  // namespace

std::variant<RowPlan, Cut> plan_rows(const Move& move, const gpu::Limits& limits) {
  const i64 length = move.shape.back();
  const i64 rows = product(move.shape) / length;
  if (move.inner() > MAX_ROW_AXES || rows > most_slots) return Cut{0};
  if (length > most_slots) return Cut{move.inner()};

  std::variant<RowPlan, Cut> result;
  auto& [variant, arguments, groups] = std::get<RowPlan>(result);
  describe_ends(move, limits, variant.common, arguments.ends);
  const i64 vector = choose_vector(move);
  const i64 slot_bytes = vector * move.out_size();
  const i64 row_bytes = length * move.out_size();

  // In long rows, a warp's stores start on a 32-byte sector or a cache line. Rows under 4 KiB skip
  // that if their borders repeat the source: such borders are slow to read, and with no gap between
  // rows, one warp reads those of two rows at once.
  const bool repeats = move.is_padded(move.inner()) && move.padding.mode != PadMode::constant;
  const i64 alignment = vector == 1                    ? slot_bytes
                        : row_bytes >= 4 * KiB         ? 128
                        : row_bytes >= 512 && !repeats ? 32
                                                       : slot_bytes;
  const i64 starts = row_starts(move, move.out) | alignment;
  const i64 granule = starts & -starts;
  const i64 most_lead = (alignment - granule + move.out.offset % granule) / move.out_size();
  const i64 slots_per_row = ceil_div(most_lead + length, vector);
  const i64 slots = rows * slots_per_row;

  variant.common.vector = static_cast<u8>(vector);
  variant.common.out_aligned = most_lead == 0 && length % vector == 0;
  variant.access = choose_access(move, vector);
  variant.rank = static_cast<u8>(move.inner() <= unrolled_rank ? move.inner() : MAX_ROW_AXES);
  variant.reversed = variant.access >= Access::aligned_chunk && move.src.strides.back() < 0;
  variant.padded = move.padded != 0;
  variant.mode = variant.padded ? move.padding.mode : PadMode::constant;
  variant.far = variant.padded && move.pads_far();
  groups = ceil_div(slots, slots_per_thread * limits.threads);
  if (slots > most_slots || groups > limits.max_groups) return Cut{0};

  std::memcpy(arguments.fill, move.padding.fill.data(), sizeof(arguments.fill));
  arguments.slots = static_cast<u32>(slots);
  arguments.slots_per_row = gpu::make_divisor(slots_per_row);
  arguments.lead_mask = static_cast<u32>(alignment - 1);
  arguments.outer_rank = static_cast<u32>(move.inner());
  arguments.inner = describe_axis(move, move.inner());
  for (int k = 0; k < move.inner(); ++k)
    arguments.outer[k] = describe_axis(move, move.inner() - 1 - k);
  return result;
}

}  // namespace sennit::copying
