#include "primitives/compaction.hpp"

#include "core/fail.hpp"
#include "gpu/gpu.hpp"
#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"

namespace sennit::primitives {

i64 compaction_tile(const Device& device) {
  // Each of a GPU's threads takes one 32-bit word of bits.
  return device.backend() == Backend::cpu ? 4096 : 32 * gpu::gpu_of(device).limits().threads;
}

Compaction::Compaction(const Array& x, bool run_starts, bool equal_nan) : size_(x.size()) {
  const i64 tile = compaction_tile(x.device());
  const i64 tiles = ceil_div(size_, tile);
  bits_ = empty({tiles * tile / 8}, DType::uint8, x.device());
  if (size_ == 0) return;
  const MarkJob job{dense(x), run_starts, equal_nan, bits_,
                    empty({tiles}, DType::int32, x.device())};
  (on_cpu(x) ? mark_on_cpu : mark_on_gpu)(job);
  offsets_ = offsets_from_counts(job.counts);
  count_ = offsets_[tiles].item<i64>();
}

Compaction Compaction::of_nonzero(const Array& mask) {
  return {is_complex(mask.dtype()) ? copy(mask, {.dtype = DType::bool_}) : mask, false};
}

Compaction Compaction::of_run_starts(const Array& keys, bool equal_nan) {
  // Bools, in which any byte but 0 is true, and complex numbers cannot be compared by their bits.
  if (!is_complex(keys.dtype()) && keys.dtype() != DType::bool_) return {keys, true, equal_nan};
  const Array flat = keys.reshape({-1});
  const Array starts = ones(flat.shape(), DType::bool_, keys.device());
  const Array later = flat[Slice{1}];
  const Array earlier = flat[Slice{0, -1}];
  copy((later != earlier) & !(isnan(later) & isnan(earlier) & equal_nan), starts[Slice{1}]);
  return {starts, false};
}

Array Compaction::select(const Array& x) const {
  if (x.size() != size_ || x.device() != bits_.device())
    fail("a compaction applies only to arrays of its mask's size and device");
  Array out = empty({count_}, x.dtype(), x.device());
  if (count_ > 0)
    (on_cpu(x) ? compact_on_cpu
               : compact_on_gpu)({bits_, offsets_, size_, dense(x), 1, size_, out});
  return out;
}

Array Compaction::positions(DType type) const { return coordinates(1, size_, type); }

Array Compaction::coordinates(i64 stride, i64 extent, DType type) const {
  if (type == DType::int32 && extent > i64{1} << 31)
    fail("int32 cannot hold the positions of {} elements", extent);
  Array out = empty({count_}, type, bits_.device());
  if (count_ > 0)
    (on_cpu(out) ? compact_on_cpu
                 : compact_on_gpu)({bits_, offsets_, size_, {}, stride, extent, out});
  return out;
}

}  // namespace sennit::primitives
