// The last stage of a CPU copy: converting elements and storing them along the output's rows.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "copy/cpu/kernels.hpp"
#include "copy/move.hpp"
#include "cpu/streamer.hpp"

namespace sennit::copying {

/// How far ahead a source that is read in order is prefetched. At 4 KiB, Zen 5 still waited for it.
inline constexpr i64 stream_prefetch_distance = 16 * KiB;

class Writer {
 public:
  Writer(const Move& move, bool streaming);

  /// Converts adjacent source elements into the row that starts at `out`. Set `prefetches` if `src`
  /// points into the source array rather than a buffer, so that a streamed conversion reads ahead.
  void write(std::byte* out, const std::byte* src, i64 count, bool prefetches = false) {
    if (converts_) return write_converted(out, src, count, prefetches);
    store(out, src, count);
  }

  /// Stores adjacent elements that already have the output's type.
  void store(std::byte* out, const std::byte* elements, i64 count) {
    if (streamer_) {
      streamer_->write(out, elements, count * out_size_);
    } else if (step_ == out_size_) {
      std::memcpy(out, elements, static_cast<std::size_t>(count * out_size_));
    } else {
      kernels_.copy_strided(elements, out_size_, out, step_, count);
    }
  }

  /// Stores one element of the output's type `count` times.
  void repeat(std::byte* out, const std::byte* element, i64 count);

  const cpu::Converter& converter() const { return converter_; }

 private:
  void write_converted(std::byte* out, const std::byte* src, i64 count, bool prefetches);

  cpu::Converter converter_;
  bool converts_;
  i64 src_size_;
  i64 out_size_;
  /// The bytes of output that are converted at a time.
  i64 converted_bytes_;
  i64 step_;
  const Kernels& kernels_;
  std::optional<cpu::Streamer> streamer_;
};

}  // namespace sennit::copying
