#include "copy/gpu/run.hpp"

#include <bit>

#include "copy/gpu/plan.hpp"
#include "core/settings.hpp"
#include "core/storage.hpp"
#include "gpu/gpu.hpp"

namespace sennit::copying {
namespace {

std::string describe(const RowPlan& plan) {
  return fmt::format("rows, {} elements at a time", plan.variant.common.vector);
}

std::string describe(const TilePlan& plan) {
  const TileArguments& a = plan.arguments;
  return fmt::format("tiles of {} runs of {} bytes into {} runs of {} elements{}", a.src_runs,
                     a.src_run_bytes, a.out_runs, a.out_run_length,
                     plan.variant.common.out_aligned ? "" : ", unaligned");
}

std::string describe(const BandPlan& plan) {
  return fmt::format("bands of {} columns", plan.arguments.strip_columns);
}

std::span<const std::byte> arguments_of(const RowPlan& plan) {
  return gpu::argument_bytes(plan.arguments)
      .first(offsetof(RowArguments, outer) + plan.variant.listed_axes() * sizeof(RowAxis));
}

template <class AnyPlan>
std::span<const std::byte> arguments_of(const AnyPlan& plan) {
  return gpu::argument_bytes(plan.arguments);
}

class Launcher {
 public:
  Launcher(const Array& src, const Array& out) : gpu_(gpu::gpu_of(out)), src_(src), out_(out) {}

  void run(const Move& move) {
    if (auto bands = plan_bands(move, gpu_.limits())) return launch(move, *bands);
    auto tiles = plan_tiles(move, gpu_.limits());
    if (auto* plan = std::get_if<TilePlan>(&tiles)) return launch(move, *plan);
    if (const auto* cut = std::get_if<Cut>(&tiles)) return run_halves(move, cut->axis);
    auto rows = plan_rows(move, gpu_.limits());
    if (auto* plan = std::get_if<RowPlan>(&rows)) return launch(move, *plan);
    run_halves(move, std::get<Cut>(rows).axis);
  }

 private:
  // Cutting at a power of two keeps the second part as aligned as the first.
  void run_halves(const Move& move, int axis) {
    const auto middle = static_cast<i64>(std::bit_floor(static_cast<u64>(move.shape[axis] - 1)));
    run(part_of(move, axis, {0, middle}));
    run(part_of(move, axis, {middle, move.shape[axis]}));
  }

  template <class AnyPlan>
  void launch(const Move& move, AnyPlan& plan) {
    if (logging()) {
      log("{}: {}: {}, {} groups", to_string(out_.device()), to_string(move), describe(plan),
          plan.groups);
    }
    gpu::Kernel& kernel = gpu_.kernels().get(plan.variant);
    plan.arguments.ends.src_base -= ArrayAccess::storage(src_).origin;
    plan.arguments.ends.out_base -= ArrayAccess::storage(out_).origin;
    const std::array buffers{src_.native_handle(), out_.native_handle()};
    gpu_.submit({&src_}, {&out_}, [&](gpu::Queue queue) {
      kernel.launch(queue, {plan.groups, gpu_.limits().threads, buffers, arguments_of(plan)});
    });
  }

  gpu::Gpu& gpu_;
  const Array& src_;
  const Array& out_;
};

}  // namespace

void run_on_gpu(const Move& move, const Array& src, const Array& out) {
  gpu::gpu_of(out).check_float64("copy", move.conversion.needs_float64());
  Launcher launcher(src, out);
  // Below this, the extra launches cost more than the regions gain.
  const i64 worth_splitting = gpu::gpu_of(out).limits().processors * 32 * KiB;
  if (move.traffic() < worth_splitting || !gains_from_regions(move)) return launcher.run(move);
  for_each_region(move, [&](const Move& region) { launcher.run(region); });
}

}  // namespace sennit::copying
