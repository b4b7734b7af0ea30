#include "primitives/gpu/tile_kernels.hpp"

#include <map>

namespace sennit::primitives {

bool has_warps(gpu::Gpu& gpu) {
  if (gpu.info.backend == Backend::cuda) return true;
  thread_local std::map<const gpu::Gpu*, bool> known;
  const auto [entry, is_new] = known.try_emplace(&gpu);
  if (is_new)
    entry->second =
        gpu.driver().compiler().dialect().find("#define HAS_PTX 1") != std::string::npos;
  return entry->second;
}

gpu::Source GroupShape::source(std::string name) const {
  gpu::Source source(std::move(name));
  source.define("THREADS", i64{1} << log_threads)
      .define("UNROLLS", unrolls)
      .include("gpu/kernels/warp.h")
      .include("primitives/key_order.h")
      .include("primitives/gpu/tile_arguments.h");
  return source;
}

gpu::Source GroupShape::source(std::string name, DType keys) const {
  gpu::Source text = source(std::move(name));
  text.define("BITS", gpu::storage_type(keys))
      .define("KEY", size_of(keys) == 8 ? "u64" : "u32")
      .define("IS_FLOAT", has_float_keys(keys))
      .append("#define key_of(bits) ((KEY)KEY_OF_BITS(BITS, IS_FLOAT, bits, a.order))\n");
  return text;
}

}  // namespace sennit::primitives
