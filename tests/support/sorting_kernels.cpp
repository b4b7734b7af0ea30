#include "support/sorting_kernels.hpp"

#include "primitives/gpu/tile_kernels.hpp"
#include "primitives/sort.hpp"
#include "sennit/sennit.hpp"

namespace sennit::testing {

void use_sorting_kernels(const Device& device) {
  using enum DType;
  const Array floats = empty({8, 10000}, float32, device);
  const Array longs = empty({10000}, int64, device);
  cumulative_sum(floats, {.axis = 1});
  cumulative_prod(empty({3, 100}, float64, device), {.axis = 0, .include_initial = true});
  argsort(floats);
  argsort(floats, {.axis = 0});
  searchsorted(longs, longs);

  primitives::forced_single_pass = false;
  primitives::sort_pairs(longs, longs, {.key_bits = 8});
  primitives::forced_single_pass.reset();

  // A fake device counts nothing, so a whole compaction would stop before its second kernel.
  primitives::mark_on_gpu({floats, true, false, longs, longs});
  primitives::compact_on_gpu({longs, longs, floats.size(), floats, 1, floats.size(), floats});
}

}  // namespace sennit::testing
