// Launching binary searches on a GPU.
#include "primitives/gpu/tile_kernels.hpp"

namespace sennit::primitives {
namespace {

constexpr i64 searches_per_thread = 4;

struct SearchVariant {
  gpu::Source source() const {
    return group.source("search", type)
        .define("ITEMS", searches_per_thread)
        .define("PLACE", wide ? "u64" : "u32")
        .include("primitives/gpu/search.cl");
  }

  GroupShape group;
  DType type;
  bool wide;
};

}  // namespace

void search_on_gpu(const SearchJob& job) {
  gpu::Gpu& gpu = gpu::gpu_of(job.out);
  const DType type = job.sorted.dtype();
  launch_tiles(
      SearchVariant{GroupShape(gpu), key_class(type),
                    job.sorted.size() > gpu.limits().max_narrow_offset},
      ceil_div(job.out.size(), gpu.limits().threads * searches_per_thread),
      {&job.sorted, &job.values}, {&job.out},
      SearchArguments{0, job.sorted.byte_offset(), job.values.byte_offset(), job.sorted.size(),
                      job.out.size(), key_order(type), job.after_equals ? 1U : 0U});
}

}  // namespace sennit::primitives
