#include "sparse/gpu/run.hpp"

#include <bit>

#include "core/settings.hpp"
#include "core/tune.hpp"
#include "sennit/creation.hpp"
#include "sparse/gpu/dense.hpp"

namespace sennit::sparse {

Array Scratch::at_least(i64 bytes, const Device& device) {
  const std::scoped_lock lock(mutex_);
  if (buffers_.empty() || buffers_.back().size() < bytes) {
    const auto size = static_cast<i64>(std::bit_ceil(static_cast<u64>(bytes)));
    buffers_.push_back(empty({size}, DType::uint8, device));
  }
  return buffers_.back();
}

void multiply_on_gpu(Pattern& pattern, const Array& values, const Product& product,
                     Scratch& scratch) {
  gpu::Gpu& gpu = gpu::gpu_of(product.out);
  const gpu::Limits& limits = gpu.limits();
  const std::optional<Panel> panel = choose_panel(product);
  const CsrVariant variant{
      product_variant(product, values.dtype()),
      pattern.indptr.dtype(),
      pattern.indices.dtype(),
      pattern.positions ? pattern.positions->dtype() : DType::bool_,
      static_cast<u8>(panel || size_of(product.working) == 16 ? 4 : tune("PER", 8)),
      static_cast<u8>(panel ? panel->width : 0)};
  const Partition& partition = pattern.partition(i64{variant.per_thread} * limits.threads);
  const i64 panels = panel ? panel->count(product) : product.columns();
  if (logging()) {
    log("{}: matmul: CSR in {} blocks and {} long rows, {} panels of {}",
        to_string(values.device()), partition.block_count, partition.long_row_count, panels,
        to_string(product.working));
  }

  gpu::Kernel& kernel = gpu.kernels().get(variant);
  const LongRowSums long_rows(variant.product, product, partition.long_rows,
                              partition.long_row_count);
  // A buffer that the kernel will not touch is stood in for by another.
  const Array& positions = pattern.positions ? *pattern.positions : partition.blocks;
  const Array partial =
      partition.pieces == 0
          ? product.out
          : scratch.at_least(partition.pieces * product.columns() * size_of(product.working),
                             values.device());
  const std::array<const Array*, 7> reads{&partition.blocks,   &pattern.indptr, &pattern.indices,
                                          &positions,          &values,         &product.x,
                                          &partition.long_rows};
  const std::array<const Array*, 2> writes{&product.out, &partial};
  std::array<void*, 8> buffers{};
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = (i < 6 ? reads[i] : writes[i - 6])->native_handle();

  CsrArguments arguments{};
  arguments.dense = dense_operands(product);
  arguments.indptr_offset = pattern.indptr.byte_offset();
  arguments.indices_offset = pattern.indices.byte_offset();
  arguments.values_offset = values.byte_offset();
  arguments.log_lanes = panel ? panel->log_lanes : 0;
  gpu.submit(reads, writes, [&](gpu::Queue queue) {
    limits.for_each_launch(partition.block_count, panels, [&](Range blocks, Range some_panels) {
      arguments.first_block = blocks.begin;
      arguments.first_panel = some_panels.begin;
      arguments.panels = gpu::make_divisor(some_panels.size());
      kernel.launch(queue, {blocks.size() * some_panels.size(), limits.threads, buffers,
                            gpu::argument_bytes(arguments)});
    });
    long_rows.enqueue(queue, partial);
  });
}

void gather_on_gpu(const Array& values, const Array& order, const Array& out) {
  gpu::Gpu& gpu = gpu::gpu_of(out);
  const gpu::Limits& limits = gpu.limits();
  gpu::Kernel& kernel = gpu.kernels().get(
      GatherVariant{raw_type(size_of(values.dtype())), order.dtype(), limits.log_threads()});
  const std::array buffers{values.native_handle(), order.native_handle(), out.native_handle()};
  gpu.submit({&values, &order}, {&out}, [&](gpu::Queue queue) {
    limits.for_each_launch(ceil_div(out.size(), limits.threads), [&](Range groups) {
      const GatherArguments arguments{values.byte_offset(), groups.begin * limits.threads,
                                      out.size()};
      kernel.launch(queue,
                    {groups.size(), limits.threads, buffers, gpu::argument_bytes(arguments)});
    });
  });
}

}  // namespace sennit::sparse
