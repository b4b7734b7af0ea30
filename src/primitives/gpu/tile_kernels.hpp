// What the kernels of scans, sorts, compactions and searches share on the host.
#pragma once

#include <optional>

#include "gpu/divisor.hpp"
#include "gpu/gpu.hpp"
#include "primitives/ordered_jobs.hpp"

namespace sennit::primitives {

using gpu::Divisor;
#include "primitives/gpu/tile_arguments.h"

/// Whether the device runs NVIDIA's warp instructions, under CUDA or OpenCL.
bool has_warps(gpu::Gpu& gpu);

/// Tests set this to override `allows_single_pass`.
inline std::optional<bool> forced_single_pass;

/// Whether a group may wait for one that started before it, which OpenCL does not promise.
inline bool allows_single_pass(gpu::Gpu& gpu) {
  return forced_single_pass.value_or(has_warps(gpu));
}

/// The part of a kernel's variant that depends on the device alone.
struct GroupShape {
  explicit GroupShape(gpu::Gpu& gpu)
      : log_threads(gpu.limits().log_threads()), unrolls(gpu.driver().is_real_gpu) {}

  /// Starts a kernel's source with the headers that all these kernels share.
  gpu::Source source(std::string name) const;
  /// Also defines the macros for keys of this type, which depend only on its width and
  /// `has_float_keys`.
  gpu::Source source(std::string name, DType keys) const;

  u8 log_threads;
  bool unrolls;
};

/// A representative of the types whose keys use the same kernels, so that they are compiled once.
constexpr DType key_class(DType type) {
  constexpr DType floats[] = {DType::bool_, DType::float16, DType::float32, DType::float64};
  return has_float_keys(type) ? floats[std::countr_zero(static_cast<u64>(size_of(type)))]
                              : raw_type(size_of(type));
}

/// Launches a kernel that takes the buffers of `reads` and then of `writes`. Each launch gets its
/// own `arguments.first_group`. By default a group has the device's usual number of threads.
template <class Variant, class Arguments>
void launch_tiles(const Variant& variant, i64 groups, std::initializer_list<const Array*> reads,
                  std::initializer_list<const Array*> writes, Arguments arguments,
                  std::optional<int> threads = std::nullopt) {
  gpu::Gpu& gpu = gpu::gpu_of(**writes.begin());
  gpu::Kernel& kernel = gpu.kernels().get(variant);
  std::array<void*, gpu::max_buffers> buffers{};
  std::size_t count = 0;
  for (const auto& arrays : {reads, writes}) {
    for (const Array* array : arrays) buffers[count++] = array->native_handle();
  }
  gpu.submit(reads, writes, [&](gpu::Queue queue) {
    gpu.limits().for_each_launch(groups, [&](Range part) {
      arguments.first_group = part.begin;
      kernel.launch(queue, {part.size(), threads.value_or(gpu.limits().threads),
                            std::span(buffers).first(count), gpu::argument_bytes(arguments)});
    });
  });
}

}  // namespace sennit::primitives
