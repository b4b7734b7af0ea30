// Planning sorts on a GPU: a merge sort for rows that fit in shared memory, else a radix sort.
#include "primitives/gpu/tile_kernels.hpp"
#include "sennit/creation.hpp"
#include "sennit/expr.hpp"

namespace sennit::primitives {
namespace {

// The constants below were the fastest on an H100, for 10^8 keys.

/// The keys that each thread takes in a radix pass. It is fewer for eight-byte keys without a
/// payload, which leaves room for more groups.
constexpr i64 most_radix_items = 24;
constexpr i64 most_radix_items_of_long_keys = 14;
/// The groups of a radix pass that share a processor, which bounds each thread's registers.
constexpr i64 resident_groups_for_keys = 3;
constexpr i64 resident_groups_for_pairs = 2;
/// The survey is the kernel that looks over the keys before the radix passes. It has few groups,
/// each with a long span of keys, so that they make few atomic additions to the rows' counts.
constexpr i64 survey_groups_per_processor = 16;

enum class Payload : u8 { none, positions, values };

/// What both sorts' kernels are specialised on.
struct SortOperands {
  SortOperands(gpu::Gpu& gpu, const SortJob& job)
      : group(gpu),
        keys(key_class(job.keys.dtype())),
        values_out(job.values_out ? raw_type(size_of(job.values_out->dtype())) : DType::uint32),
        payload(job.values       ? Payload::values
                : job.values_out ? Payload::positions
                                 : Payload::none),
        keys_out(job.keys_out.has_value()) {}

  gpu::Source source(std::string name, i64 items) const {
    return group.source(std::move(name), keys)
        .define("ITEMS", items)
        .define("PAYLOAD", static_cast<i64>(payload))
        .define("KEYS_OUT", keys_out);
  }

  GroupShape group;
  DType keys;
  DType values_out;
  Payload payload;
  bool keys_out;
};

struct MergeSortVariant {
  gpu::Source source() const {
    return operands.source("merge_sort", items)
        .define("VALUE", gpu::storage_type(operands.values_out))
        .include("primitives/gpu/merge_sort.cl");
  }

  SortOperands operands;
  u8 items;
};

gpu::Source with_radix_plan(gpu::Source source, GroupShape group) {
  return source.define("DIGIT_BITS", group.log_threads).include("primitives/gpu/radix_plan.h");
}

struct RadixSurveyVariant {
  gpu::Source source() const {
    return with_radix_plan(group.source("radix_survey", keys), group)
        .define("PASSES", counted_passes)
        .include("primitives/gpu/radix_survey.cl");
  }

  GroupShape group;
  DType keys;
  u8 counted_passes;
};

struct RadixCountVariant {
  gpu::Source source() const {
    return with_radix_plan(group.source("radix_count", keys), group)
        .define("ITEMS", items)
        .include("primitives/gpu/radix_count.cl");
  }

  GroupShape group;
  DType keys;
  u8 items;
};

struct RadixPassVariant {
  gpu::Source source() const {
    return with_radix_plan(operands.source("radix_pass", items), operands.group)
        .define("VALUE", gpu::storage_type(values))
        .define("VALUE_OUT", gpu::storage_type(operands.values_out))
        .define("PLACE", wide ? "u64" : "u32")
        .define("LOOKS_BACK", looks_back)
        .define("VOTES", votes)
        .define("RESIDENT", operands.payload == Payload::none ? resident_groups_for_keys
                                                              : resident_groups_for_pairs)
        .include("primitives/gpu/radix_pass.cl");
  }

  SortOperands operands;
  DType values;
  u8 items;
  bool wide;
  bool looks_back;
  bool votes;
};

/// The keys for each thread of a merge sort, or 0 if a row does not fit in one group.
i64 merge_items(const gpu::Limits& limits, const SortJob& job) {
  const i64 slot_bytes = std::max<i64>(size_of(job.keys.dtype()), 4) + sizeof(u16);
  // With 17 keys for each thread, a group of 256 holds a row of 4096.
  i64 items = job.length() <= 5 ? 5 : job.length() <= 9 ? 9 : 17;
  if ((limits.threads * items + 2) * slot_bytes > limits.shared_bytes) items = 9;
  return job.length() <= limits.threads * items ? items : 0;
}

void merge_sort(gpu::Gpu& gpu, const SortJob& job, i64 items) {
  const i64 team = ceil_div(job.length(), items);
  const Array& values = job.values ? *job.values : job.keys;
  const Array& keys_out = job.keys_out ? *job.keys_out : *job.values_out;
  const Array& values_out = job.values_out ? *job.values_out : keys_out;
  launch_tiles(MergeSortVariant{{gpu, job}, static_cast<u8>(items)},
               ceil_div(job.rows(), gpu.limits().threads / team), {&job.keys, &values},
               {&keys_out, &values_out},
               MergeArguments{0, job.keys.byte_offset(), values.byte_offset(), job.rows(),
                              job.order, gpu::make_divisor(job.length()), gpu::make_divisor(team)});
}

RadixPassVariant plan_radix_pass(gpu::Gpu& gpu, const SortJob& job) {
  const gpu::Limits& limits = gpu.limits();
  const SortOperands operands(gpu, job);
  // A count that is published for the look-back has only 30 bits, so longer rows do without it.
  const bool wide = job.length() > limits.max_narrow_offset / 2;
  const DType values =
      operands.payload == Payload::positions && !wide ? DType::uint32 : operands.values_out;
  const bool votes = has_warps(gpu);

  const i64 value_size = operands.payload == Payload::none ? 0 : size_of(values);
  const i64 key_size = size_of(operands.keys);
  const i64 tables = (limits.threads / 32 * (votes ? 1 : 2) * 4 + 16) * limits.threads;
  const i64 fitting =
      (limits.shared_bytes - tables) / (limits.threads * std::max(key_size, value_size));
  const i64 most = std::min(
      fitting, key_size == 8 && value_size == 0 ? most_radix_items_of_long_keys : most_radix_items);
  // In a row of few tiles, smaller tiles may waste less on padding.
  const auto padded = [&](i64 items) { return round_up(job.length(), items * limits.threads); };
  const i64 fewer = std::max<i64>(most * 2 / 3, 1);
  const i64 items = padded(fewer) * 8 < padded(most) * 7 ? fewer : most;
  return {operands, values, static_cast<u8>(items), wide, !wide && allows_single_pass(gpu), votes};
}

/// Runs the survey, and returns the state that the passes read. tile_arguments.h gives its layout.
Array radix_survey(const SortJob& job, const RadixPassVariant& pass, RadixArguments arguments) {
  const gpu::Limits& limits = gpu::gpu_of(job.keys).limits();
  const u8 counted_passes = pass.looks_back ? arguments.passes : 0;
  Array state = zeros({state_words + job.rows() * counted_passes * limits.threads}, DType::uint32,
                      job.keys.device());
  const i64 even_span =
      job.keys.size() / std::max<i64>(limits.processors * survey_groups_per_processor, 1);
  arguments.span =
      round_up(std::clamp(even_span, arguments.span, i64{1} << 24), 8 * limits.threads);
  arguments.groups = ceil_div(job.length(), arguments.span);
  launch_tiles(RadixSurveyVariant{pass.operands.group, pass.operands.keys, counted_passes},
               job.rows() * arguments.groups, {&job.keys}, {&state}, arguments);
  return state;
}

void radix_sort(gpu::Gpu& gpu, const SortJob& job) {
  const i64 radix = gpu.limits().threads;
  const Device device = job.keys.device();
  const RadixPassVariant variant = plan_radix_pass(gpu, job);
  const Array& values = job.values ? *job.values : job.keys;
  RadixArguments arguments{};
  arguments.keys_offset = job.keys.byte_offset();
  arguments.values_offset = values.byte_offset();
  arguments.rows = job.rows();
  arguments.length = job.length();
  arguments.span = radix * variant.items;
  arguments.groups = ceil_div(job.length(), arguments.span);

  arguments.order = job.order;
  arguments.passes = ceil_div(job.key_bits, gpu.limits().log_threads());
  const i64 tiles = job.rows() * arguments.groups;

  const auto buffer = [&](bool needed, DType type) {
    return empty({needed ? job.keys.size() : 1}, type, device);
  };
  const Array keys_out =
      job.keys_out ? *job.keys_out : buffer(arguments.passes > 2, job.keys.dtype());
  const Array spare_keys = buffer(arguments.passes > 1, job.keys.dtype());
  const Array& values_out = job.values_out ? *job.values_out : keys_out;
  const Array spare_values = buffer(job.values_out && arguments.passes > 1, variant.values);
  const Array state = radix_survey(job, variant, arguments);

  Array progress;
  if (variant.looks_back) {
    progress = empty({2, tiles, radix}, DType::uint32, device);
    copy(0, progress[0]);
  }
  for (; arguments.pass < arguments.passes; ++arguments.pass) {
    if (!variant.looks_back) {
      const Array counts = empty({job.rows(), arguments.groups, radix}, DType::int32, device);
      launch_tiles(RadixCountVariant{variant.operands.group, variant.operands.keys, variant.items},
                   tiles, {&job.keys, &keys_out, &spare_keys, &state}, {&counts}, arguments);
      progress = scan(counts, variant.wide ? DType::int64 : DType::int32,
                      {.axis = 1, .include_initial = true});
    }
    launch_tiles(variant, tiles, {&job.keys, &values},
                 {&keys_out, &spare_keys, &values_out, &spare_values, &state, &progress},
                 arguments);
  }
}

}  // namespace

void sort_on_gpu(const SortJob& job) {
  gpu::Gpu& gpu = gpu::gpu_of(job.keys);
  if (const i64 items = merge_items(gpu.limits(), job)) return merge_sort(gpu, job, items);
  radix_sort(gpu, job);
}

}  // namespace sennit::primitives
