#include "sparse/gpu/run.hpp"

namespace sennit::sparse {

void multiply_on_gpu(Pattern& pattern, const Array& values, const Product& product,
                     Scratch& scratch) {
  ProductLaunch launch(product, values.dtype(), values.size());
  const CsrVariant variant{
      launch.variant,
      launch.panel,
      static_cast<u8>(launch.panel.width > 0 || size_of(product.working) == 16 ? 4 : 8),
      pattern.indptr.dtype(),
      pattern.indices.dtype(),
      pattern.positions ? pattern.positions->dtype() : DType::bool_};
  launch.arguments.indptr_offset = pattern.indptr.byte_offset();
  launch.arguments.indices_offset = pattern.indices.byte_offset();
  launch.arguments.values_offset = values.byte_offset();
  const Array& positions = pattern.positions ? *pattern.positions : pattern.indices;
  launch.arguments.positions_offset = positions.byte_offset();
  launch.run(launch.gpu.kernels().get(variant),
             pattern.partition(i64{variant.per_thread} * launch.gpu.limits().threads),
             {&pattern.indptr, &pattern.indices, &positions, &values}, scratch);
}

void gather_on_gpu(const Array& values, const Array& order, const Array& out) {
  gpu::Gpu& gpu = gpu::gpu_of(out);
  const gpu::Limits& limits = gpu.limits();
  gpu::Kernel& kernel = gpu.kernels().get(
      GatherVariant{raw_type(size_of(values.dtype())), order.dtype(), limits.log_threads()});
  const std::array buffers{values.native_handle(), order.native_handle(), out.native_handle()};
  gpu.submit({&values, &order}, {&out}, [&](gpu::Queue queue) {
    limits.for_each_launch(ceil_div(out.size(), limits.threads), [&](Range groups) {
      const GatherArguments arguments{values.byte_offset(), order.byte_offset(), out.byte_offset(),
                                      groups.begin * limits.threads, out.size()};
      kernel.launch(queue,
                    {groups.size(), limits.threads, buffers, gpu::argument_bytes(arguments)});
    });
  });
}

}  // namespace sennit::sparse
