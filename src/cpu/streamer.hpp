// Streaming (non-temporal) stores, which bypass the caches. A whole line stored this way is never
// read from memory first.
#pragma once

#include <cstddef>

#include "cpu/host.hpp"

namespace sennit::cpu {

/// Streams whole cache lines. The end of a write that stops inside a line is held back, in case the
/// next write continues it.
class Streamer {
 public:
  Streamer();
  /// Finishes the writes and makes them visible to other threads.
  ~Streamer();
  Streamer(const Streamer&) = delete;
  Streamer& operator=(const Streamer&) = delete;

  void write(std::byte* out, const std::byte* src, i64 bytes);

 private:
  void flush();

  void (*stream_lines_)(std::byte* out, const std::byte* src, i64 lines);
  /// The held bytes are destined for [held_begin_, held_end_). They wait in `line_`, at the offsets
  /// that they will have in their cache line.
  std::byte* held_begin_ = nullptr;
  std::byte* held_end_ = nullptr;
  alignas(cache_line) std::byte line_[cache_line];
};

}  // namespace sennit::cpu
