// What the kernels' plans share, and their sources.
#include "copy/gpu/plan.hpp"

namespace sennit::copying {

bool is_large_permutation(const Move& move, const gpu::Limits& limits) {
  if (move.padded != 0 || !move.has_source || move.rank() == 1) return false;
  // A small copy takes no longer than a launch's latency, whatever its access pattern.
  if (product(move.shape) < limits.processors * limits.threads * 8) return false;
  return move.src.offset != move.out.offset || move.src.strides != move.out.strides;
}

void describe_ends(const Move& move, const gpu::Limits& limits, CommonVariant& variant,
                   Ends& ends) {
  constexpr i64 alignment = 128;
  Dims src_shape = move.shape;
  for (int axis = 0; axis < move.rank(); ++axis) src_shape[axis] = move.src_length(axis);
  const Range src = byte_span(src_shape, move.src, move.src_size());
  const Range out = byte_span(move.shape, move.out, move.out_size());
  ends.src_base = round_down(src.begin, alignment);
  ends.out_base = round_down(out.begin, alignment);
  ends.src_first = move.src.offset - ends.src_base;
  ends.out_first = move.out.offset - ends.out_base;
  ends.readable_begin = std::max<i64>(move.readable.begin - ends.src_base, 0);
  ends.readable_end = std::min(move.readable.end, src.end + alignment) - ends.src_base;
  ends.scale = gpu::scale_bits(move.conversion);

  variant.conversion = gpu::kind_of(move.conversion);
  variant.log_threads = limits.log_threads();
  // Reflecting a border computes with twice an axis's length, which must fit the index type too.
  const i64 margin = move.padded != 0 ? 2 : 1;
  variant.wide_indices = margin * std::max(src.size(), out.size()) > limits.max_narrow_offset;
}

gpu::Source& CommonVariant::add_to(gpu::Source& source) const {
  return source.append(gpu::conversion_function("convert", conversion))
      .define("index_t", wide_indices ? "i64" : "i32")
      .define("THREADS", i64{1} << log_threads)
      .define("SRC", gpu::storage_type(conversion.from))
      .define("OUT", gpu::storage_type(conversion.to))
      .define("VECTOR", vector)
      .define("OUT_ALIGNED", out_aligned)
      .include("copy/gpu/arguments.h")
      .include("copy/gpu/ends.h");
}

gpu::Source RowVariant::source() const {
  gpu::Source source("copy_rows");
  source.define("MAX_ROW_AXES", listed_axes());
  return common.add_to(source)
      .define("CONVERTS", common.conversion.from != common.conversion.to ||
                              common.conversion.scaling != gpu::Scaling::none)
      .define("ACCESS", static_cast<i64>(access))
      .define("RANK", rank)
      .define("UNROLL", slots_per_thread)
      .define("REVERSED", reversed)
      .define("PADDED", padded)
      .define("MODE", static_cast<i64>(mode))
      .define("FAR", far)
      .include("copy/pad_index.h")
      .include("copy/gpu/rows.cl");
}

// Shared memory holds an eighth more chunks than are loaded, for the padding between runs.
i64 TileVariant::stage_chunks() const { return (i64{loads} << common.log_threads) * 9 / 8; }

gpu::Source TileVariant::source() const {
  gpu::Source source("copy_tiles");
  return common.add_to(source)
      .define("LOADS", loads)
      .define("STAGE_CHUNKS", stage_chunks())
      .include("copy/gpu/tiles.cl");
}

gpu::Source BandVariant::source() const {
  gpu::Source source("copy_bands");
  return common.add_to(source).define("LOADS", loads).include("copy/gpu/bands.cl");
}

}  // namespace sennit::copying
