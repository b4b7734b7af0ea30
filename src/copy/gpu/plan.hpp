// Plans for copies on a GPU: pure functions of a move and the device's limits.
#pragma once

#include <optional>

#include "copy/move.hpp"
#include "gpu/divisor.hpp"
#include "gpu/driver.hpp"
#include "gpu/source.hpp"

namespace sennit::copying {

using gpu::Divisor;
#include "copy/gpu/arguments.h"

/// What both kernels are specialised on.
struct CommonVariant {
  gpu::ConversionKind conversion;
  u8 log_threads;
  u8 vector;
  bool out_aligned;
  bool wide_indices;

  gpu::Source source(std::string name, i64 src_chunk_bytes) const;
};

/// The values of ACCESS in rows.cl.
enum class Access : u8 { no_source, by_element, aligned_chunk, shifted_chunk };

struct RowVariant {
  CommonVariant common;
  Access access;
  u8 rank;
  u8 unroll;
  bool reversed;
  bool padded;
  PadMode mode;
  bool far;

  gpu::Source source() const;
};

struct TileVariant {
  CommonVariant common;
  u8 loads;

  i64 stage_chunks() const;
  gpu::Source source() const;
};

template <class Variant, class Arguments>
struct Plan {
  Variant variant;
  Arguments arguments;
  i64 groups;
};

using RowPlan = Plan<RowVariant, RowArguments>;
using TilePlan = Plan<TileVariant, TileArguments>;

/// An axis to cut, because a move is too much for one launch.
struct Cut {
  int axis;
};

/// Can do any move.
std::variant<RowPlan, Cut> plan_rows(const Move& move, const gpu::Limits& limits);

/// `std::monostate` if the move is better done row by row.
std::variant<std::monostate, TilePlan, Cut> plan_tiles(const Move& move, const gpu::Limits& limits);

/// Fills in what both kernels share, but for `vector` and `out_aligned`. The bases are addresses,
/// until the launch makes them offsets into its buffers.
void describe_ends(const Move& move, const gpu::Limits& limits, CommonVariant& variant, Ends& ends);

}  // namespace sennit::copying
