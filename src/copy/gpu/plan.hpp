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

/// The most bytes that a thread loads or stores at once.
inline constexpr i64 chunk_bytes = 16;

/// What all kernels are specialised on.
struct CommonVariant {
  gpu::ConversionKind conversion;
  u8 log_threads;
  u8 vector;
  bool out_aligned;
  bool wide_indices;

  gpu::Source& add_to(gpu::Source& source) const;
};

/// The values of ACCESS in rows.cl.
enum class Access : u8 { no_source, by_element, aligned_chunk, shifted_chunk };

// A slot is the adjacent elements that a thread handles at once. More slots for each thread gain
// nothing on an H100, and take longer to compile.
inline constexpr i64 slots_per_thread = 2;

struct RowVariant {
  CommonVariant common;
  Access access;
  u8 rank;
  bool reversed;
  bool padded;
  PadMode mode;
  bool far;

  int listed_axes() const { return std::max<int>(rank, 1); }
  gpu::Source source() const;
};

struct TileVariant {
  CommonVariant common;
  u8 loads;

  i64 stage_chunks() const;
  gpu::Source source() const;
};

struct BandVariant {
  CommonVariant common;
  u8 loads;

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
using BandPlan = Plan<BandVariant, BandArguments>;

/// A planner returns this if a move is too large for one launch. It names the axis to cut.
struct Cut {
  int axis;
};

/// Plans rows.cl, which can do any move.
std::variant<RowPlan, Cut> plan_rows(const Move& move, const gpu::Limits& limits);

/// Plans tiles.cl. Returns `std::monostate` if the move is better done row by row.
std::variant<std::monostate, TilePlan, Cut> plan_tiles(const Move& move, const gpu::Limits& limits);

/// Plans bands.cl. Returns nothing unless the move is one that tiles do badly.
std::optional<BandPlan> plan_bands(const Move& move, const gpu::Limits& limits);

/// Whether a move can go through shared memory, and is large enough to gain from it.
bool is_large_permutation(const Move& move, const gpu::Limits& limits);

/// Fills in the variant and the arguments that all kernels share, except `vector` and
/// `out_aligned`. The bases in `ends` are addresses, until the launch makes them offsets into its
/// buffers.
void describe_ends(const Move& move, const gpu::Limits& limits, CommonVariant& variant, Ends& ends);

}  // namespace sennit::copying
