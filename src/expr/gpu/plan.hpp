// Plans for passes on a GPU: pure functions of a pass and the device's limits.
#pragma once

#include "expr/program.hpp"
#include "gpu/divisor.hpp"
#include "gpu/driver.hpp"
#include "gpu/source.hpp"

namespace sennit::expr {

using gpu::Divisor;
#include "expr/gpu/arguments.h"

/// A skeleton is the kernel that a program's statements are pasted into. Each is in a .cl file of
/// the same name.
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
  /// These operands are the same for all of a slot, the adjacent elements that a thread takes at
  /// once.
  u32 uniform = 0;
  /// These inputs are read through shared memory, or held in registers for a whole row.
  u32 staged = 0;
  /// These inputs are the same all along the reduced axes.
  u32 row_constant = 0;
  /// At the start of each slot, these position operands are a multiple of the slot's length.
  u32 aligned = 0;
  Skeleton skeleton = Skeleton::map;
  u8 log_threads = 0;
  /// A slot has this many elements.
  u8 vector = 1;
  u8 unroll = 1;
  u8 rank = 0;
  /// This many of the axes are not reduced. They are listed first.
  u8 kept_rank = 0;
  /// For `map_tiles` this is the side of a tile, and for `reduce_short` the slots in each result.
  /// For `resident_rows` it is how many slots are read at a time from the part of a row that does
  /// not fit in registers.
  u8 length = 0;
  bool inner_reduced = false;
  bool wide_indices = false;
  /// The offsets, extents, strides and scalars are passed as `words` 64-bit words. They go in a
  /// buffer if they are too many for a kernel's arguments.
  bool words_in_buffer = false;
  u16 words = 0;
  /// These two are for rows that stay on chip. `team` is the number of threads that share a row, or
  /// 0 if the kernel reads that from its header, as it does for most teams smaller than a warp.
  /// `has_dense_rows` says whether every operand is contiguous or constant along the rows.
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

// The functions below are the steps that `plan_pass` and `plan_resident_rows` share.
/// Starts a plan, with the rank, the index width and the axes that are not reduced.
GpuPlan begin_plan(const Pass& pass, const gpu::Limits& limits);
/// The size of the largest element that a thread loads for each position in a row.
i64 widest_load(const Pass& pass);
bool varies(const Pass& pass, int operand, bool along_reduced_axes);
/// Whether each result can have a thread to itself. There must be enough results to fill the
/// device, and no operand may vary both with the result and along the reduced axes. The distances
/// from many points to a few are an example.
bool suits_a_thread_per_result(const Pass& pass, const GpuPlan& plan, const gpu::Limits& limits);
/// Chooses the widest slots in which every operand is either one aligned chunk or one element.
void choose_vector(const Pass& pass, Variant& variant);
/// Adds the reduced axes, and counts the slots along them all.
void count_slots(const Pass& pass, GpuPlan& plan);

gpu::Source source_of(const Program& program, const Variant& variant);

}  // namespace sennit::expr
