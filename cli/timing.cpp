#include "cli/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "cli/workloads.hpp"
#include "cpu/addresses.hpp"
#include "cpu/streamer.hpp"
#include "cpu/threads.hpp"
#include "gpu/gpu.hpp"
#include "sennit/creation.hpp"

namespace sennit::cli {
namespace {

double seconds_for(const Device& device, FunctionRef<void()> call, i64 calls) {
  synchronize(device);
  const auto start = std::chrono::steady_clock::now();
  for (i64 i = 0; i < calls; ++i) call();
  synchronize(device);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double seconds_on_cpu(const Array& from, const Array& to,
                      FunctionRef<void(std::byte*, const std::byte*, i64)> move) {
  return seconds_per_call(from.device(), [&] {
    cpu::parallel_ranges(from.size() / cpu::cache_line, from.size(), [&](Range lines) {
      const i64 first = lines.begin * cpu::cache_line;
      move(bytes_of(to) + first, bytes_of(from) + first, lines.size() * cpu::cache_line);
    });
  });
}

}  // namespace

double seconds_per_call(const Device& device, FunctionRef<void()> call, double budget) {
  call();
  const double one = seconds_for(device, call, 1);
  const auto calls = static_cast<i64>(std::clamp(budget / one, 1.0, 1e5));
  return seconds_for(device, call, calls) / static_cast<double>(calls);
}

Roof::Roof(const Device& device, i64 bytes)
    : from_(random_array({bytes}, DType::uint8).to(device)),
      to_(zeros({bytes}, DType::uint8, device)) {}

double Roof::measure_reading() const {
  // Reading one byte brings in its whole cache line, so there is next to no arithmetic to wait for.
  const auto reader = [](i64 distance) {
    return [distance](std::byte* to, const std::byte* from, i64 bytes) {
      std::byte seen{};
      for (i64 i = 0; i < bytes; i += cpu::cache_line) {
        if (distance > 0) cpu::prefetch_line(cpu::address_of(from, i + distance));
        seen ^= from[i];
      }
      *to = seen;
    };
  };
  return static_cast<double>(from_.size()) / std::min(seconds_on_cpu(from_, to_, reader(0)),
                                                      seconds_on_cpu(from_, to_, reader(16 * KiB)));
}

double Roof::measure() const {
  double seconds = 0;
  if (on_cpu(from_)) {
    const auto plain = [](std::byte* to, const std::byte* from, i64 bytes) {
      std::memcpy(to, from, static_cast<std::size_t>(bytes));
    };
    const auto streamed = [](std::byte* to, const std::byte* from, i64 bytes) {
      cpu::Streamer().write(to, from, bytes);
    };
    seconds = std::min(seconds_on_cpu(from_, to_, plain), seconds_on_cpu(from_, to_, streamed));
  } else {
    gpu::Gpu& gpu = gpu::gpu_of(from_);
    seconds = seconds_per_call(from_.device(), [&] {
      gpu.submit({&from_}, {&to_}, [&](gpu::Queue queue) {
        gpu.driver().copy(queue, {from_.native_handle(), 0}, {to_.native_handle(), 0},
                          from_.size());
      });
    });
  }
  return 2 * static_cast<double>(from_.size()) / seconds;
}

}  // namespace sennit::cli
