#include "cpu/streamer.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/streamer.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void stream_lines(std::byte* out, const std::byte* src, i64 lines) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(out, src, static_cast<std::size_t>(lines * cache_line));
#else
  const hn::CappedTag<u8, cache_line> d;
  for (i64 line = 0; line < lines; ++line, out += cache_line, src += cache_line) {
    for (std::size_t i = 0; i < cache_line; i += hn::Lanes(d)) {
      hn::Stream(hn::LoadU(d, reinterpret_cast<const u8*>(src) + i), d,
                 reinterpret_cast<u8*>(out) + i);
    }
  }
#endif
}

auto* line_streamer() { return stream_lines; }

}  // namespace sennit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::cpu {
namespace {

i64 place_in_line(const std::byte* address) {
  return static_cast<i64>(reinterpret_cast<u64>(address) % cache_line);
}

}  // namespace

HWY_EXPORT(line_streamer);

Streamer::Streamer() : stream_lines_(HWY_DYNAMIC_DISPATCH(line_streamer)()) {}

Streamer::~Streamer() {
  flush();
  hwy::FlushStream();
}

void Streamer::flush() {
  const i64 held = held_end_ - held_begin_;
  if (held == cache_line) {
    stream_lines_(held_begin_, line_, 1);
  } else if (held > 0) {
    std::memcpy(held_begin_, line_ + place_in_line(held_begin_), static_cast<std::size_t>(held));
  }
  held_begin_ = held_end_;
}

void Streamer::write(std::byte* out, const std::byte* src, i64 bytes) {
  if (out != held_end_) {
    flush();
    held_begin_ = out;
  }
  const i64 place = place_in_line(out);
  const i64 head = place == 0 ? 0 : std::min(bytes, cache_line - place);
  if (head > 0) std::memcpy(line_ + place, src, static_cast<std::size_t>(head));
  held_end_ = out + head;
  if (place_in_line(held_end_) != 0) return;
  flush();

  const i64 body = round_down(bytes - head, cache_line);
  stream_lines_(out + head, src + head, body / cache_line);
  const i64 tail = bytes - head - body;
  if (tail > 0) std::memcpy(line_, src + head + body, static_cast<std::size_t>(tail));
  held_begin_ = out + head + body;
  held_end_ = out + bytes;
}

}  // namespace sennit::cpu
#endif
