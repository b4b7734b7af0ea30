#include "sparse/rowwise/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "primitives/gpu/tile_kernels.hpp"

namespace sennit::sparse::rowwise {
namespace {

#include "sparse/rowwise/arguments.h"

constexpr i64 warp_size = 32;
/// A lane takes about this many entries, so that exchanges within a team stay a small part.
constexpr i64 entries_per_lane = 3;

i32 log_lanes_for(const Rows& rows, gpu::Gpu& gpu) {
  if (!primitives::has_warps(gpu)) return 0;
  const Structure& a = rows.structure;
  const i64 lanes = rows.lanes > 0 ? rows.lanes : a.entries() / (entries_per_lane * a.rows());
  return static_cast<i32>(std::bit_width(static_cast<u64>(std::clamp<i64>(lanes, 1, warp_size)))) -
         1;
}

}  // namespace

GpuLaunch::GpuLaunch(const Rows& rows, std::string_view name, DType type)
    : rows_(rows), name_(name), type_(type) {
  add_input(rows.structure.indptr);
  add_input(rows.structure.indices);
  kinds_.clear();
}

void GpuLaunch::add_input(const Array& array) {
  buffers_.push_back(
      inputs_.emplace_back(array.byte_offset() == 0 ? array : copy(array)).native_handle());
  kinds_ += 'b';
}

void GpuLaunch::add_output(const Array& array) {
  outputs_.push_back(&array);
  buffers_.push_back(array.native_handle());
  kinds_ += 'b';
}

void GpuLaunch::add_number(u32 bits, bool is_float) {
  numbers_.push_back(bits);
  kinds_ += is_float ? 'f' : 'i';
}

gpu::Source GpuLaunch::source() const {
  std::string parameters;
  std::vector<std::string> arguments;
  int numbers = 0;
  for (const char kind : kinds_) {
    if (kind == 'b') parameters += fmt::format("ANY_BUFFER buffer{}, ", arguments.size());
    arguments.push_back(kind == 'b' ? fmt::format("buffer{}", arguments.size())
                                    : fmt::format("{}(a.numbers[{}])",
                                                  kind == 'f' ? "bits_float" : "(i32)", numbers++));
  }
  gpu::Gpu& gpu = gpu::gpu_of(rows_.structure.indptr);
  gpu.check_float64("solve", part_of(type_) == DType::float64);
  return primitives::GroupShape(gpu)
      .source(std::string(name_))
      .define("NAME", name_)
      .define("PARAMETERS", parameters)
      .define("ARGUMENTS", fmt::format("{}", fmt::join(arguments, ", ")))
      .define("REAL_SIZE", size_of(part_of(type_)))
      .define("IS_COMPLEX", is_complex(type_))
      .define("BITS", gpu::storage_type(type_))
      .include("gpu/kernels/number.h")
      .include("sparse/rowwise/arguments.h")
      .include("sparse/rowwise/row.h")
      .include("sparse/rowwise/helpers.h")
      .include(fmt::format("sparse/rowwise/{}.cl", name_))
      .include("sparse/rowwise/entry.cl");
}

void GpuLaunch::run() const {
  const i64 count = rows_.structure.rows();
  if (count == 0) return;
  gpu::Gpu& gpu = gpu::gpu_of(rows_.structure.indptr);
  const gpu::Limits& limits = gpu.limits();
  static const char family = 0;
  const std::string key = fmt::format("{} {} {}", name_, to_string(type_), limits.threads);
  gpu::Kernel& kernel = gpu.kernels().get(&family, key, [&] { return source(); });

  RowArguments arguments{0, static_cast<i32>(count), log_lanes_for(rows_, gpu), {}};
  std::ranges::copy(numbers_, arguments.numbers);
  std::vector<const Array*> reads;
  reads.reserve(inputs_.size());
  for (const Array& input : inputs_) reads.push_back(&input);
  gpu.submit(reads, outputs_, [&](gpu::Queue queue) {
    limits.for_each_launch(
        ceil_div(count << arguments.log_lanes, limits.threads), [&](Range groups) {
          arguments.first_group = groups.begin;
          kernel.launch(queue,
                        {groups.size(), limits.threads, buffers_, gpu::argument_bytes(arguments)});
        });
  });
}

}  // namespace sennit::sparse::rowwise
