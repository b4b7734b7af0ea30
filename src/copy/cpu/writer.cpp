#include "copy/cpu/writer.hpp"

#include "cpu/addresses.hpp"

namespace sennit::copying {
namespace {

// Elements are stored in blocks of at most this size, which is short enough that the processor
// overlaps a block's loads with the stores of the block before.
constexpr i64 block_bytes = 1024;
// A conversion reads about this much of the source for each block, and prefetches as much. Longer
// bursts of prefetches cost a tenth of the speed on Zen 5.
constexpr i64 block_source_bytes = 512;

}  // namespace

Writer::Writer(const Move& move, bool streaming)
    : converter_(move.conversion),
      converts_(!move.conversion.is_identity()),
      src_size_(move.src_size()),
      out_size_(move.out_size()),
      converted_bytes_(
          std::clamp(block_source_bytes * out_size_ / src_size_, cpu::cache_line, block_bytes)),
      step_(move.out.strides.back()),
      kernels_(kernels_for(out_size_)) {
  if (streaming && step_ == out_size_) streamer_.emplace();
}

void Writer::write_converted(std::byte* out, const std::byte* src, i64 count, bool prefetches) {
  if (!streamer_ && step_ == out_size_) return converter_(src, out, count);
  alignas(cpu::cache_line) std::byte block[block_bytes];
  while (count > 0) {
    // Blocks end on the output's cache lines, so that none has to be held back.
    const i64 room = converted_bytes_ - reinterpret_cast<i64>(out) % cpu::cache_line;
    const i64 now = std::min(count, room / out_size_);
    if (streamer_ && prefetches)
      cpu::prefetch(cpu::address_of(src, stream_prefetch_distance), now * src_size_);
    converter_(src, block, now);
    store(out, block, now);
    src += now * src_size_;
    out += now * step_;
    count -= now;
  }
}

void Writer::repeat(std::byte* out, const std::byte* element, i64 count) {
  if (!streamer_) return kernels_.copy_strided(element, 0, out, step_, count);
  alignas(cpu::cache_line) std::byte block[block_bytes];
  const i64 most = std::min(count, block_bytes / out_size_);
  kernels_.copy_strided(element, 0, block, out_size_, most);
  for (i64 done = 0; done < count; done += most) {
    store(out + done * step_, block, std::min(most, count - done));
  }
}

}  // namespace sennit::copying
