// Plans for passes on a GPU: pure functions of a pass and the device's limits.
#pragma once

#include "expr/program.hpp"
#include "gpu/divisor.hpp"
#include "gpu/driver.hpp"
#include "gpu/source.hpp"

namespace sennit::expr {

using gpu::Divisor;
#include "expr/gpu/arguments.h"

/// Each is a kernel file of that name.
enum class Skeleton : u8 { map, map_rows, map_tiles, reduce, reduce_short };

/// What a kernel is specialised on, beside its program. The masks have a bit for each operand.
struct Variant {
  /// The same for all the elements of a slot.
  u32 uniform = 0;
  /// Read through shared memory.
  u32 staged = 0;
  Skeleton skeleton = Skeleton::map;
  u8 log_threads = 0;
  /// The adjacent elements in a slot.
  u8 vector = 1;
  u8 unroll = 1;
  u8 rank = 0;
  /// How many of the axes, listed first, are not reduced.
  u8 kept_rank = 0;
  /// The side of a tile, or the slots of a short reduction.
  u8 length = 0;
  bool inner_reduced = false;
  bool wide_indices = false;
  /// Whether the words are too many for a kernel's arguments.
  bool words_in_buffer = false;
  u16 words = 0;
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

gpu::Source source_of(const Program& program, const Variant& variant);

}  // namespace sennit::expr
