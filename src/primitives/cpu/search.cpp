// Binary search on the CPU. Every search takes the same number of steps, so a batch runs in
// lockstep and its cache misses overlap.
#include "cpu/threads.hpp"
#include "primitives/ordered_jobs.hpp"

namespace sennit::primitives {
namespace {

template <class Bits, bool is_float>
void search_range(const SearchJob& job, Range range) {
  constexpr i64 batch = 32;
  const auto* sorted = reinterpret_cast<const Bits*>(bytes_of(job.sorted));
  const auto* values = reinterpret_cast<const Bits*>(bytes_of(job.values));
  const KeyOrder order = key_order(job.sorted.dtype());
  const i64 length = job.sorted.size();
  const bool after_equals = job.after_equals;
  i64* out = job.out.data<i64>();
  for (i64 first = range.begin; first < range.end; first += batch) {
    const i64 count = std::min(batch, range.end - first);
    Bits keys[batch];
    i64 before[batch] = {};
    for (i64 i = 0; i < count; ++i) keys[i] = KEY_OF_BITS(Bits, is_float, values[first + i], order);
    for (i64 left = length; left > 0; left /= 2) {
      const i64 step = left - left / 2;
      for (i64 i = 0; i < count; ++i) {
        const Bits probed = KEY_OF_BITS(Bits, is_float, sorted[before[i] + step - 1], order);
        before[i] += step * (after_equals ? probed <= keys[i] : probed < keys[i]);
        __builtin_prefetch(sorted + before[i] + step / 2);
      }
    }
    std::copy_n(before, count, out + first);
  }
}

}  // namespace

void search_on_cpu(const SearchJob& job) {
  const i64 steps = std::bit_width(static_cast<u64>(job.sorted.size()));
  cpu::parallel_ranges(job.out.size(), job.out.nbytes() * steps, [&](Range range) {
    visit_key_type(job.sorted.dtype(), [&](auto bits, auto is_float) {
      search_range<decltype(bits), is_float>(job, range);
    });
  });
}

}  // namespace sennit::primitives
