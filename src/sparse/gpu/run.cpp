#include "sparse/gpu/run.hpp"

namespace sennit::sparse {

void multiply_on_gpu(Pattern& pattern, const std::optional<Array>& positions, const Array& values,
                     const Product& product, Scratch& scratch) {
  ProductLaunch launch(product, values.dtype(), values.size());
  const CsrVariant variant{
      launch.variant,
      launch.panel,
      static_cast<u8>(launch.panel.width > 0 || size_of(product.working) == 16 ? 4 : 8),
      pattern.indptr.dtype(),
      pattern.indices.dtype(),
      positions ? positions->dtype() : DType::bool_};
  launch.arguments.indptr_offset = pattern.indptr.byte_offset();
  launch.arguments.indices_offset = pattern.indices.byte_offset();
  launch.arguments.values_offset = values.byte_offset();
  const Array& places = positions ? *positions : pattern.indices;
  launch.arguments.positions_offset = places.byte_offset();
  launch.run(launch.gpu.kernels().get(variant),
             pattern.partition(i64{variant.per_thread} * launch.gpu.limits().threads),
             {&pattern.indptr, &pattern.indices, &places, &values}, scratch);
}

}  // namespace sennit::sparse
