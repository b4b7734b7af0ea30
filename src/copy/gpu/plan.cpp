// What the two kernels' plans share, and their sources.
#include "copy/gpu/plan.hpp"

namespace sennit::copying {
namespace {

std::string_view chunk_type(i64 bytes) {
  return bytes == 8 ? "u32x2" : gpu::storage_type(raw_type(bytes));
}

}  // namespace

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
  // Reflection computes with twice a length.
  const i64 margin = move.padded != 0 ? 2 : 1;
  variant.wide_indices = margin * std::max(src.size(), out.size()) > limits.max_narrow_offset;
}

gpu::Source CommonVariant::source(std::string name, i64 src_chunk_bytes) const {
  gpu::Source source(std::move(name));
  source.append(gpu::conversion_function("convert", conversion))
      .define("index_t", wide_indices ? "i64" : "i32")
      .define("THREADS", i64{1} << log_threads)
      .define("SRC", gpu::storage_type(conversion.from))
      .define("OUT", gpu::storage_type(conversion.to))
      .define("VECTOR", vector)
      .define("OUT_CHUNK", chunk_type(vector * size_of(conversion.to)))
      .define("SRC_CHUNK", chunk_type(src_chunk_bytes))
      .define("SRC_CHUNK_BYTES", src_chunk_bytes)
      .define("OUT_ALIGNED", out_aligned)
      .include("copy/gpu/arguments.h")
      .include("copy/gpu/chunks.h");
  return source;
}

gpu::Source RowVariant::source() const {
  return common.source("copy_rows", common.vector * size_of(common.conversion.from))
      .define("ACCESS", static_cast<i64>(access))
      .define("RANK", rank)
      .define("UNROLL", unroll)
      .define("REVERSED", reversed)
      .define("PADDED", padded)
      .define("MODE", static_cast<i64>(mode))
      .define("FAR", far)
      .include("copy/pad_index.h")
      .include("copy/gpu/rows.cl");
}

// An eighth more than is loaded leaves room for the padding between runs.
i64 TileVariant::stage_chunks() const { return (i64{loads} << common.log_threads) * 9 / 8; }

gpu::Source TileVariant::source() const {
  return common.source("copy_tiles", 16)
      .define("LOADS", loads)
      .define("STAGE_CHUNKS", stage_chunks())
      .include("copy/gpu/tiles.cl");
}

}  // namespace sennit::copying
