#include "support/sparse_kernels.hpp"

#include "sennit/creation.hpp"
#include "sparse/gpu/variants.hpp"
#include "sparse/spgemm/bins.hpp"

namespace sennit::testing {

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
  }
  for (const DType type : {bfloat16, complex128}) {
    const DType working = result_type(type, float32);
    const sparse::ProductVariant product{type, type, type, working, false, false, 8};
    for (const sparse::PanelVariant panel : {sparse::PanelVariant{0, false}, {1, false}})
      kernels.get(sparse::PagedVariant{product, panel, 4, 1, 1, uint16});
  }
}

}  // namespace sennit::testing
