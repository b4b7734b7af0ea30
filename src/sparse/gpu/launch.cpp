#include "sparse/gpu/launch.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/settings.hpp"
#include "gpu/scratch_scope.hpp"

namespace sennit::sparse {
namespace {

void store_factor(u64* bits, std::complex<double> factor, DType working) {
  const bool single = part_of(working) == DType::float32;
  for (const double part : {factor.real(), factor.imag()}) {
    *bits++ = single ? std::bit_cast<u32>(static_cast<float>(part)) : std::bit_cast<u64>(part);
  }
}

i64 reach(const Array& array) {
  return array.size() == 0 ? 0 : byte_span(array.shape(), {0, array.strides()}, 1).size();
}

/// The most adjacent elements of every row, up to 16 bytes of `widest`, that make an aligned chunk.
i64 chunk_width(const Array& matrix, DType widest) {
  if (matrix.strides()[1] != 1) return 1;
  const i64 bits = address_of(matrix) / size_of(matrix.dtype()) | matrix.strides()[0] |
                   matrix.shape()[1] | 16 / size_of(widest);
  return bits & -bits;
}

/// Returns the kernel's `other` argument: the addend, or the dot product's other factor. If there
/// is neither, the kernel does not touch it, and `x` stands in.
const Array& other_of(const Product& product) {
  if (product.addend != nullptr) return *product.addend;
  return product.dot_with != nullptr ? *product.dot_with : product.x;
}

DenseOperands dense_operands(const Product& product) {
  DenseOperands dense{};
  dense.x_offset = product.x.byte_offset();
  dense.x_row = product.x.strides()[0];
  dense.x_column = product.x.strides()[1];
  dense.last_x_row = product.x.shape()[0] - 1;
  dense.out_offset = product.out.byte_offset();
  dense.out_row = product.out.strides()[0];
  dense.out_column = product.out.strides()[1];
  dense.columns = product.columns();
  store_factor(dense.alpha, product.alpha, product.working);
  store_factor(dense.beta, product.beta, product.working);
  std::array<u64, 2> gamma{};
  store_factor(gamma.data(), product.gamma, product.working);
  dense.gamma = gamma[0];
  dense.other_offset = other_of(product).byte_offset();
  dense.reads_out = product.reads_out() ? 1 : 0;
  return dense;
}

}  // namespace

Array Scratch::at_least(i64 bytes, const Device& device) {
  const std::scoped_lock lock(mutex_);
  if (buffers_.empty() || buffers_.back().size() < bytes) {
    const auto size = static_cast<i64>(std::bit_ceil(static_cast<u64>(bytes)));
    const gpu::ScratchScope kept(false);
    buffers_.push_back(empty({size}, DType::uint8, device));
  }
  return buffers_.back();
}

ProductLaunch::ProductLaunch(const Product& product, DType value_type, i64 entries)
    : gpu(gpu::gpu_of(product.out)), product_(product) {
  if (product.out_rows != nullptr) fail("matmul: only the CPU can add to chosen rows");
  gpu.check_float64("matmul", part_of(product.working) == DType::float64 ||
                                  part_of(product.out.dtype()) == DType::float64);
  const i64 largest = std::max({reach(product.x), reach(product.out), product.x.shape()[0],
                                std::abs(product.x.strides()[0]) * size_of(product.x.dtype())});
  variant = {value_type,
             product.x.dtype(),
             product.out.dtype(),
             product.working,
             product.conjugate,
             largest > gpu.limits().max_narrow_offset,
             gpu.limits().log_threads(),
             product.addend != nullptr,
             product.dot_with != nullptr};
  arguments.dense = dense_operands(product);
  const Dims& strides = product.x.strides();
  if (product.columns() > 1 && std::abs(strides[1]) <= std::abs(strides[0])) choose_panel(entries);
}

void ProductLaunch::choose_panel(i64 entries) {
  // Blocks of short rows span so much of `x` that only narrow panels of it stay in the cache.
  constexpr i64 least_long_mean_row = 12;
  constexpr i64 narrow_panel_lanes = 8;
  constexpr i64 wide_panel_lanes = 32;
  const bool rows_are_short = entries < least_long_mean_row * product_.out.shape()[0];
  const i64 most_lanes = rows_are_short ? narrow_panel_lanes : wide_panel_lanes;
  const i64 width = chunk_width(product_.x, product_.working);
  const bool stores_wide = width > 1 && chunk_width(product_.out, variant.out) >= width &&
                           chunk_width(other_of(product_), product_.working) >= width;
  panel = {static_cast<u8>(width), stores_wide};
  arguments.log_lanes =
      std::bit_width(static_cast<u64>(std::min(product_.columns() / width, most_lanes) - 1));
}

void ProductLaunch::run(gpu::Kernel& kernel, const Partition& partition,
                        const std::array<const Array*, 4>& arrays, Scratch& scratch) {
  const gpu::Limits& limits = gpu.limits();
  const i64 panels =
      ceil_div(product_.columns(), std::max<i64>(panel.width, 1) << arguments.log_lanes);
  if (logging()) {
    log("{}: matmul: {} blocks and {} long rows, {} panels of {}", to_string(product_.out.device()),
        partition.block_count, partition.long_row_count, panels, to_string(product_.working));
  }
  gpu::Kernel* const adding =
      partition.pieces > 0 ? &gpu.kernels().get(LongRowVariant{variant}) : nullptr;
  const Array partial =
      adding == nullptr
          ? product_.out
          : scratch.at_least(partition.pieces * product_.columns() * size_of(product_.working),
                             product_.out.device());
  if (variant.takes_dot) product_.make_room_for_dot(partition.block_count);
  const std::array reads{&partition.blocks, arrays[0],   arrays[1],           arrays[2],
                         arrays[3],         &product_.x, &other_of(product_), &partition.long_rows};
  const std::array<const Array*, 3> writes{&product_.out, &partial,
                                           variant.takes_dot ? product_.dot_terms : &partial};
  // The kernel takes every array in `reads` except the last, which only `add_long_rows` uses.
  constexpr std::size_t inputs = reads.size() - 1;
  std::array<void*, inputs + writes.size()> buffers{};
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = (i < inputs ? reads[i] : writes[i - inputs])->native_handle();
  arguments.blocks = partition.block_count;
  gpu.submit(reads, writes, [&](gpu::Queue queue) {
    limits.for_each_launch(partition.block_count, panels, [&](Range blocks, Range some_panels) {
      arguments.first_block = blocks.begin;
      arguments.first_panel = some_panels.begin;
      arguments.panels = gpu::make_divisor(some_panels.size());
      kernel.launch(queue, {blocks.size() * some_panels.size(), limits.threads, buffers,
                            gpu::argument_bytes(arguments)});
    });
    if (adding != nullptr) add_long_rows(*adding, queue, partition, partial);
  });
}

void ProductLaunch::add_long_rows(gpu::Kernel& kernel, gpu::Queue queue, const Partition& partition,
                                  const Array& partial) const {
  const gpu::Limits& limits = gpu.limits();
  const i64 per_group = limits.threads / PIECE_TEAM;
  const i64 sums = partition.long_row_count * product_.columns();
  const std::array buffers{partition.long_rows.native_handle(), partial.native_handle(),
                           other_of(product_).native_handle(), product_.out.native_handle()};
  limits.for_each_launch(ceil_div(sums, per_group), [&](Range groups) {
    const LongRowArguments part{arguments.dense, groups.begin * per_group, sums};
    kernel.launch(queue, {groups.size(), limits.threads, buffers, gpu::argument_bytes(part)});
  });
}

}  // namespace sennit::sparse
