// Plans for passes on a GPU: pure functions of a pass and the device's limits.
#pragma once

#include "expr/program.hpp"
#include "gpu/divisor.hpp"
#include "gpu/driver.hpp"
#include "gpu/source.hpp"

namespace sennit::expr {

using gpu::Divisor;
#include "expr/gpu/arguments.h"

/// The kernel that a program is compiled into. Each is in a .cl file of the same name.
enum class Skeleton : u8 {
  map,
  map_rows,
  map_tiles,
  reduce,
  reduce_short,
  reduce_pairs,
  resident_rows,
  packed_rows
};

/// What a kernel is specialised on, beside its program. The masks have a bit for each operand.
struct Variant {
  /// The operands that are the same for all the elements of a slot.
  u32 uniform = 0;
  /// The inputs that are read through shared memory, or held in registers for a whole row.
  u32 staged = 0;
  /// The inputs that are the same all along the reduced axes.
  u32 row_constant = 0;
  /// The position operands whose value at the start of each slot is a multiple of its length.
  u32 aligned = 0;
  Skeleton skeleton = Skeleton::map;
  u8 log_threads = 0;
  /// The adjacent elements in a slot.
  u8 vector = 1;
  u8 unroll = 1;
  u8 rank = 0;
  /// How many of the axes, listed first, are not reduced.
  u8 kept_rank = 0;
  /// The side of a tile, the slots of a short reduction, or the slots at a time in which a resident
  /// row's overflow is read.
  u8 length = 0;
  bool inner_reduced = false;
  bool wide_indices = false;
  /// Whether the words are too many for a kernel's arguments.
  bool words_in_buffer = false;
  u16 words = 0;
  /// For resident rows: the threads that share one, or 0 for fewer than a warp; and whether every
  /// operand is contiguous or constant along them.
  u16 team = 0;
  u16 has_dense_rows = 0;
};

struct GpuPlan {
  Variant variant;
  PassHeader header{};
  /// The pass's axes in the kernel's order, and their extents in its units: slots or tiles.
  Dims axes;
  Dims extents;
  i64 groups = 0;
  i64 splits = 1;
};

GpuPlan plan_pass(const Pass& pass, const gpu::Limits& limits);
/// Plans a row chain as one kernel. Returns nothing if separate passes would be quicker.
std::optional<GpuPlan> plan_resident_rows(const Pass& pass, const gpu::Limits& limits);

// The steps that those two share.
/// A plan with the rank, the index width and the kept axes.
GpuPlan begin_plan(const Pass& pass, const gpu::Limits& limits);
/// The size of the largest element that a thread loads for each position in a row.
i64 widest_load(const Pass& pass);
bool varies(const Pass& pass, int operand, bool along_reduced_axes);
/// Whether no operand needs the threads that share a result to lie along the reduced axes, as in
/// the distances from many points to a few, and there are enough results for a thread each.
bool suits_a_thread_per_result(const Pass& pass, const GpuPlan& plan, const gpu::Limits& limits);
/// Chooses the widest slots in which every operand is either one aligned chunk or one element.
void choose_vector(const Pass& pass, Variant& variant);
/// Adds the reduced axes, and counts the slots along them all.
void count_slots(const Pass& pass, GpuPlan& plan);

gpu::Source source_of(const Program& program, const Variant& variant);

}  // namespace sennit::expr
