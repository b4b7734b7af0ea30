#include "copy/gpu/join.hpp"

#include <fmt/format.h>

#include "gpu/gpu.hpp"
#include "gpu/source.hpp"

namespace sennit::copying {
namespace {

#include "copy/gpu/join_arguments.h"

/// Larger arrays are copied one by one. That takes longer than a launch anyway, and suits their
/// layouts better.
constexpr i64 largest_batched = 4 * MiB;
constexpr std::size_t least_parts = 4;

struct JoinVariant {
  DType unit;
  u8 log_threads;

  gpu::Source source() const {
    std::string parts;
    for (int i = 0; i < JOINED_PARTS; ++i) parts += fmt::format(" X({})", i);
    return gpu::Source("join")
        .define("UNIT", gpu::storage_type(unit))
        .define("THREADS", i64{1} << log_threads)
        .append(fmt::format("#define PARTS(X){}\n", parts))
        .include("copy/gpu/join_arguments.h")
        .include("copy/gpu/join.cl");
  }
};

}  // namespace

JoinBatch::JoinBatch(const Array& out, int axis, std::size_t count)
    : out_(out),
      axis_(axis),
      is_open_(count >= least_parts && out.device().backend() != Backend::cpu &&
               out.is_contiguous() && out.nbytes() <= gpu::gpu_of(out).limits().max_narrow_offset),
      step_(row_major_strides(out.shape())[axis] * size_of(out.dtype())) {}

bool JoinBatch::add(const Array& array, i64 start) {
  if (!is_open_ || array.dtype() != out_.dtype() || array.size() == 0 ||
      array.nbytes() > largest_batched || !array.is_contiguous())
    return false;
  parts_.push_back({&array, start * step_, array.shape(axis_) * step_});
  if (parts_.size() == JOINED_PARTS) flush();
  return true;
}

void JoinBatch::flush() {
  if (parts_.empty()) return;
  const i64 pitch = out_.shape(axis_) * step_;
  i64 sizes = 16 | pitch | address_of(out_);
  i64 largest = 0;
  for (const Part& part : parts_) {
    sizes |= part.start | part.run | address_of(*part.array);
    largest = std::max(largest, part.array->nbytes());
  }
  const i64 unit = sizes & -sizes;
  const auto in_units = [&](i64 bytes) { return static_cast<u32>(bytes / unit); };

  gpu::Gpu& gpu = gpu::gpu_of(out_);
  const gpu::Limits& limits = gpu.limits();
  const i64 groups_per_part =
      ceil_div(largest / unit, i64{limits.threads} * JOINED_UNITS_PER_THREAD);
  JoinArguments arguments{
      out_.byte_offset(), in_units(pitch), static_cast<u32>(groups_per_part), {}};
  std::array<const Array*, JOINED_PARTS> reads{};
  std::array<void*, JOINED_PARTS + 1> buffers{};
  buffers.fill(out_.native_handle());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto& [array, start, run] = parts_[i];
    arguments.parts[i] = {array->byte_offset(), in_units(array->nbytes()), in_units(start),
                          in_units(run), 0};
    reads[i] = array;
    buffers[i] = array->native_handle();
  }
  gpu::Kernel& kernel = gpu.kernels().get(JoinVariant{raw_type(unit), limits.log_threads()});
  gpu.submit(reads, std::array{&out_}, [&](gpu::Queue queue) {
    kernel.launch(queue, {groups_per_part * std::ssize(parts_), limits.threads, buffers,
                          gpu::argument_bytes(arguments)});
  });
  parts_.clear();
}

}  // namespace sennit::copying
