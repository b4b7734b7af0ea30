// Launching compactions on a GPU.
#include "primitives/gpu/tile_kernels.hpp"

namespace sennit::primitives {
namespace {

struct MarkVariant {
  gpu::Source source() const {
    return group.source("mark", type)
        .define("RUN_STARTS", run_starts)
        .define("ALIGNED", aligned)
        .include("primitives/gpu/mark.cl");
  }

  GroupShape group;
  DType type;
  bool run_starts;
  bool aligned;
};

enum class CompactSource : u8 { elements, positions, coordinates, wide_coordinates };

struct CompactVariant {
  gpu::Source source() const {
    return group.source("compact")
        .define("VALUE", gpu::storage_type(type))
        .define("SOURCE", static_cast<i64>(from))
        .include("primitives/gpu/compact.cl");
  }

  GroupShape group;
  DType type;
  CompactSource from;
};

}  // namespace

void mark_on_gpu(const MarkJob& job) {
  const DType type = job.x.dtype();
  launch_tiles(MarkVariant{GroupShape(gpu::gpu_of(job.x)),
                           job.run_starts ? key_class(type) : raw_type(size_of(type)),
                           job.run_starts, address_of(job.x) % 16 == 0},
               job.counts.size(), {&job.x}, {&job.bits, &job.counts},
               MarkArguments{0, job.x.byte_offset(), job.x.size(), key_order(type),
                             job.equal_nan ? 1U : 0U});
}

void compact_on_gpu(const CompactJob& job) {
  gpu::Gpu& gpu = gpu::gpu_of(job.out);
  const Array& x = job.x ? *job.x : job.bits;
  const CompactSource from = job.x            ? CompactSource::elements
                             : !job.divides() ? CompactSource::positions
                             : job.size <= gpu.limits().max_narrow_offset
                                 ? CompactSource::coordinates
                                 : CompactSource::wide_coordinates;
  CompactArguments arguments{0, x.byte_offset(), job.stride, job.extent, {}, {}};
  if (from == CompactSource::coordinates) {
    arguments.narrow_stride = gpu::make_divisor(job.stride);
    arguments.narrow_extent = gpu::make_divisor(job.extent);
  }
  launch_tiles(CompactVariant{GroupShape(gpu), raw_type(size_of(job.out.dtype())), from},
               job.offsets.size() - 1, {&job.bits, &job.offsets, &x}, {&job.out}, arguments);
}

}  // namespace sennit::primitives
