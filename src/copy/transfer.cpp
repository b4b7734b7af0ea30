#include "copy/transfer.hpp"

#include <deque>

#include "copy/cpu/run.hpp"
#include "copy/execute.hpp"
#include "core/storage.hpp"
#include "gpu/gpu.hpp"
#include "sennit/interop.hpp"

namespace sennit::copying {
namespace {

using gpu::Staging;

/// Cuts a view into pieces of at most `limit` elements, in row-major order.
void for_each_piece(const Array& whole, i64 limit, FunctionRef<void(const Array&)> visit) {
  if (whole.size() <= limit) return visit(whole);
  const i64 length = whole.shape(0);
  const i64 fitting = limit / (whole.size() / length);
  if (fitting == 0) {
    for (i64 i = 0; i < length; ++i) for_each_piece(whole[i], limit, visit);
    return;
  }
  const i64 step = ceil_div(length, ceil_div(length, fitting));
  for (i64 i = 0; i < length; i += step) visit(whole.slice(0, {i, i + step}));
}

/// Visits each piece of the host's view with the place of its elements on the GPU.
void for_each_transfer(const Array& on_host, const Array& on_gpu,
                       FunctionRef<void(const Array&, gpu::Location)> visit) {
  const i64 size = size_of(on_gpu.dtype());
  // The first piece's packing and the last piece's transfer run with nothing alongside them, so
  // each piece is kept to a small part of the whole.
  const i64 piece_bytes = std::clamp(on_gpu.nbytes() / 8, MiB, Staging::buffer_bytes);
  gpu::Location location{on_gpu.native_handle(), on_gpu.byte_offset()};
  for_each_piece(on_host.permute(memory_order(on_gpu.strides())), piece_bytes / size,
                 [&](const Array& piece) {
                   visit(piece, location);
                   location.offset += piece.size() * size;
                 });
}

std::span<std::byte> span_of(const Array& packed) {
  return {bytes_of(packed), static_cast<std::size_t>(packed.nbytes())};
}

}  // namespace

bool crosses_directly(const Array& on_gpu, const Array& on_host) {
  if (!on_gpu.permute(memory_order(on_gpu.strides())).is_contiguous()) return false;
  // For a small array, a second launch costs more than any work on the host.
  constexpr i64 small_array_bytes = 64 * KiB;
  if (on_gpu.nbytes() <= small_array_bytes) return true;
  const Move move = make_move(on_host, on_gpu, 1);
  return move.fastest_src_axis() == move.inner() &&
         distinct_elements(on_host).size() == on_host.size();
}

void upload(const Array& src, const Array& out, double scale) {
  gpu::Gpu& gpu = gpu::gpu_of(out);
  gpu.check_not_capturing("copy from the host");
  gpu::Driver& driver = gpu.driver();
  const auto staging = gpu.staging().borrow();
  for_each_transfer(src, out, [&](const Array& piece, gpu::Location location) {
    Staging::Buffer& buffer = staging->next(driver);
    const Array packed = wrap(buffer.data, piece.shape(), out.dtype());
    run_on_cpu(make_move(piece, packed, scale), src.nbytes() + out.nbytes());
    gpu.submit({}, {&out}, [&](gpu::Queue queue) {
      driver.upload(queue, span_of(packed), location);
      buffer.busy_until = driver.record(queue);
    });
  });
}

void download(const Array& src, const Array& out, double scale, FunctionRef<void()> meanwhile) {
  gpu::Gpu& gpu = gpu::gpu_of(src);
  gpu.check_not_capturing("copy to the host");
  gpu::Driver& driver = gpu.driver();
  const auto staging = gpu.staging().borrow();

  struct InFlight {
    gpu::EventPtr arrived;
    Array packed;
    Array piece;
  };
  std::deque<InFlight> in_flight;
  const auto unpack_oldest = [&] {
    in_flight.front().arrived->wait();
    run_on_cpu(make_move(in_flight.front().packed, in_flight.front().piece, scale),
               src.nbytes() + out.nbytes());
    in_flight.pop_front();
  };
  for_each_transfer(out, src, [&](const Array& piece, gpu::Location location) {
    if (in_flight.size() == Staging::depth) unpack_oldest();
    Staging::Buffer& buffer = staging->next(driver);
    const Array packed = wrap(buffer.data, piece.shape(), src.dtype());
    gpu.submit({&src}, {}, [&](gpu::Queue queue) {
      driver.download(queue, location, span_of(packed));
      buffer.busy_until = driver.record(queue);
    });
    in_flight.push_back({buffer.busy_until, packed, piece});
  });
  meanwhile();
  while (!in_flight.empty()) unpack_oldest();
}

}  // namespace sennit::copying
