#include "support/sparse_kernels.hpp"

#include "sennit/creation.hpp"
#include "sparse/gpu/variants.hpp"
#include "sparse/rowwise/aggregation.hpp"
#include "sparse/rowwise/factorization.hpp"
#include "sparse/rowwise/scaling.hpp"
#include "sparse/spgemm/bins.hpp"

namespace sennit::testing {

namespace {

void use_row_kernels(const sparse::CsrArrays& given) {
  const Array index = empty({1}, DType::int32, given.device());
  const sparse::CsrArrays a{{empty({2}, DType::int32, given.device()), index, 1}, given.data};
  const sparse::RowSizes sizes = sparse::measure_rows(a);
  sparse::scale_entries(a, a.data, a.data, a.data.dtype());
  sparse::OtherRows none;
  sparse::find_aggregates(a, false, 0.25, none);
  sparse::orthonormalize_aggregates(a, 1, a.data.reshape({1, 1}));
  sparse::filtered_jacobi_step(a, index == 0, a.data, a.data, sparse::Side::left);
  sparse::invert_blocks(a.data.reshape({1, 1, 1}), sizes.others, false);
  sparse::improve_factors(a, index, a.data);
}

}  // namespace

void load_sparse_kernels(const Device& device) {
  using enum DType;
  using enum sparse::StructureKernel;
  gpu::KernelCache& kernels = gpu::gpu_of(device).kernels();
  for (const auto& [index, value] : {std::pair(int32, float64), {int64, complex64}}) {
    const sparse::CsrArrays a{{empty({2}, index, device), empty({1}, index, device), 1},
                              empty({1}, value, device)};
    for (const auto kernel : {expand_rows, locate, copy_rows, match_entries, merge_entries,
                              cut_rows, encode_pages, place_pages, decode_pages}) {
      sparse::StructureVariant variant(kernel, a, kernel == merge_entries ? value : uint16);
      variant.option = 4;
      kernels.get(variant);
    }
    for (const auto kernel :
         {count_hashed, list_hashed, count_windowed, list_windowed, sum_products})
      kernels.get(sparse::TeamLaunch(kernel, a, index == int32 ? 8 : 3, 1).variant);
    for (const auto& [kernel, type] : {std::pair(count_merged, uint32), {list_merged, value}}) {
      sparse::StructureVariant variant(kernel, a, type);
      variant.option = 8;
      variant.group.log_threads = 7;
      kernels.get(variant);
    }
    use_row_kernels(a);
  }
  for (const DType type : {bfloat16, complex128}) {
    const DType working = result_type(type, float32);
    sparse::ProductVariant product{type,  type, type, working,           false,
                                   false, 8,    true, type == complex128};
    kernels.get(sparse::PagedVariant{product, {0, false}, 4, 1, 1, uint16});
    product.takes_dot = false;
    kernels.get(sparse::PagedVariant{product, {1, false}, 4, 1, 1, uint16});
  }
}

}  // namespace sennit::testing
