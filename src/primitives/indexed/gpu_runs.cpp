// Reducing runs of equal keys on a GPU.
#include <algorithm>

#include "primitives/indexed/gpu_walk.hpp"
#include "primitives/indexed/reduction.hpp"
#include "primitives/indexed/runs.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {
namespace {

struct RunVariant {
  WalkVariant walk;
  DType value;
  DType target;
  /// The type of the order, or `bool_` if there is none.
  DType order;
  Reduce reduce;
  bool has_offsets;
  bool is_carried;
  bool reads_target;

  DType carried_key() const { return walk.wide_indices ? DType::int64 : DType::int32; }

  gpu::Source source() const {
    const DType working = combining_type(target);
    gpu::Source source = walk.source("runs");
    source.append(gpu::conversion_function("value_to_working", {value, working}))
        .append(gpu::conversion_function("target_to_working", {target, working}))
        .append(gpu::conversion_function("working_to_target", {working, target}))
        .define("VALUE", gpu::storage_type(value))
        .define("TARGET", gpu::storage_type(target))
        .define("BITS", gpu::storage_type(working))
        .define("ORDER", integer_name(order))
        .define("CARRIED_KEY", integer_name(carried_key()))
        .define("HAS_ORDER", order != DType::bool_)
        .define("HAS_OFFSETS", has_offsets)
        .define("IS_CARRIED", is_carried)
        .define("READS_TARGET", reads_target)
        .define("REDUCE", static_cast<i64>(reduce));
    if (is_integer(working)) {
      // Sums are made without a sign, so that they wrap.
      source.define("INTEGER",
                    integer_name(reduce == Reduce::add ? raw_type(size_of(working)) : working));
    } else {
      source.define("REAL_SIZE", size_of(part_of(working)))
          .define("IS_COMPLEX", is_complex(working))
          .include("gpu/kernels/number.h");
    }
    return source.include("primitives/indexed/runs.cl");
  }
};

/// Reduces the runs, and launches again on the partial results that cross threads until none is
/// left. `columns` walks every axis of the target and the values except the first.
void reduce_columns(Runs runs, const Walk& columns, const Array& target, Reduce reduce) {
  gpu::Gpu& gpu = gpu::gpu_of(target);
  const i64 width = columns.count();
  RunArguments arguments{arguments_of(columns, size_of(runs.values.dtype())),
                         gpu::make_extent(width),
                         runs.order ? runs.order->size() : runs.values.shape()[0],
                         runs.values.strides()[0],
                         runs.order ? runs.order->byte_offset() : 0,
                         0};
  const i64 value_reach = byte_span(runs.values.shape(), {0, runs.values.strides()}, 1).size();
  RunVariant variant{
      variant_of(columns, Outside::skip, std::max(2 * arguments.values * width, value_reach)),
      runs.values.dtype(),
      target.dtype(),
      runs.order ? runs.order->dtype() : DType::bool_,
      reduce,
      runs.keys_are_offsets,
      false,
      !runs.keys_are_offsets};
  for (;;) {
    arguments.chunks = ceil_div(arguments.values, RUN_CHUNK);
    const i64 slots = arguments.chunks == 1 ? 0 : 2 * arguments.chunks;
    // If nothing is carried, the kernel does not touch these buffers, and the target stands in for
    // them.
    const auto carried = [&](const Dims& shape, DType type) {
      return slots == 0 ? target : empty(shape, type, target.device());
    };
    const Array keys = carried({slots}, variant.carried_key());
    const Array values = carried({slots, width}, combining_type(target.dtype()));
    const Array& order = runs.order ? *runs.order : runs.keys;
    const std::array buffers{target.native_handle(),      runs.keys.native_handle(),
                             runs.values.native_handle(), order.native_handle(),
                             keys.native_handle(),        values.native_handle()};
    gpu::Kernel& kernel = gpu.kernels().get(variant);
    const int threads = gpu.limits().threads;
    gpu.submit(
        {&runs.keys, &runs.values, &order}, {&target, &keys, &values}, [&](gpu::Queue queue) {
          gpu.limits().for_each_launch(
              ceil_div(arguments.chunks * width, threads), [&](Range groups) {
                arguments.walk.first_group = groups.begin;
                kernel.launch(queue,
                              {groups.size(), threads, buffers, gpu::argument_bytes(arguments)});
              });
        });
    if (slots == 0) return;

    runs = {values, std::nullopt, keys, false};
    arguments.walk.indices_offset = keys.byte_offset();
    arguments.walk.dense_offset = values.byte_offset();
    arguments.values = slots;
    arguments.value_stride = width;
    variant.walk.index = keys.dtype();
    variant.value = values.dtype();
    variant.order = DType::bool_;
    variant.has_offsets = false;
    variant.is_carried = width > 1;
  }
}

}  // namespace

void reduce_runs_on_gpu(const Runs& runs, const Array& target, Reduce reduce) {
  gpu::gpu_of(target).check_float64("reduce", part_of(target.dtype()) == DType::float64);
  const Lookup first_row{target[0], runs.keys[0], target.shape()[0], target.strides()[0]};
  const Array first_values = runs.values[0];
  Walk(first_row, first_values, first_values.strides())
      .for_each_part(MOST_WALK_AXES,
                     [&](const Walk& columns) { reduce_columns(runs, columns, target, reduce); });
}

}  // namespace sennit::primitives
