#include "sparse/gpu/dense.hpp"

#include <bit>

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

}  // namespace

ProductVariant product_variant(const Product& product, DType value_type) {
  gpu::Gpu& gpu = gpu::gpu_of(product.out);
  gpu.check_float64("matmul", part_of(product.working) == DType::float64 ||
                                  part_of(product.out.dtype()) == DType::float64);
  const i64 largest = std::max({reach(product.x), reach(product.out), product.x.shape()[0]});
  return {value_type,
          product.x.dtype(),
          product.out.dtype(),
          product.working,
          product.conjugate,
          largest > gpu.limits().max_narrow_offset,
          gpu.limits().log_threads()};
}

DenseOperands dense_operands(const Product& product) {
  DenseOperands dense{};
  dense.x_offset = product.x.byte_offset();
  dense.x_row = product.x.strides()[0];
  dense.x_column = product.x.strides()[1];
  dense.out_offset = product.out.byte_offset();
  dense.out_row = product.out.strides()[0];
  dense.out_column = product.out.strides()[1];
  dense.columns = product.columns();
  store_factor(dense.alpha, product.alpha, product.working);
  store_factor(dense.beta, product.beta, product.working);
  dense.reads_out = product.reads_out() ? 1 : 0;
  return dense;
}

std::optional<Panel> choose_panel(const Product& product) {
  const Dims& strides = product.x.strides();
  if (product.columns() == 1 || std::abs(strides[1]) > std::abs(strides[0])) return std::nullopt;
  i64 width = 1;
  if (strides[1] == 1) {
    const i64 bits = address_of(product.x) / size_of(product.x.dtype()) | strides[0] |
                     product.columns() | 16 / size_of(product.working);
    width = bits & -bits;
  }
  constexpr i64 most_lanes = 32;
  const auto lanes = static_cast<u64>(std::min(product.columns() / width, most_lanes));
  return Panel{width, static_cast<int>(std::bit_width(lanes - 1))};
}

LongRowSums::LongRowSums(const ProductVariant& variant, const Product& product,
                         const Array& long_rows, i64 count)
    : product_(product),
      long_rows_(long_rows),
      sums_(count * product.columns()),
      kernel_(count == 0 ? nullptr
                         : &gpu::gpu_of(product.out).kernels().get(LongRowVariant{variant})) {}

void LongRowSums::enqueue(gpu::Queue queue, const Array& partial) const {
  const gpu::Limits& limits = gpu::gpu_of(partial).limits();
  const i64 per_group = limits.threads / PIECE_TEAM;
  const std::array buffers{long_rows_.native_handle(), partial.native_handle(),
                           product_.out.native_handle()};
  limits.for_each_launch(ceil_div(sums_, per_group), [&](Range groups) {
    const LongRowArguments arguments{dense_operands(product_), groups.begin * per_group, sums_};
    kernel_->launch(queue,
                    {groups.size(), limits.threads, buffers, gpu::argument_bytes(arguments)});
  });
}

}  // namespace sennit::sparse
