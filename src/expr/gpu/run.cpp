// Launching a pass on a GPU.
#include <algorithm>

#include "core/settings.hpp"
#include "expr/gpu/plan.hpp"
#include "gpu/gpu.hpp"
#include "sennit/creation.hpp"

namespace sennit::expr {
namespace {

struct Arguments {
  PassHeader header;
  i64 words[FIRST_AXIS_WORD(max_operands, max_rank) + max_scalars];
};

gpu::Kernel& kernel_for(gpu::Gpu& gpu, const Program& program, const Variant& variant) {
  // The address of `family` keeps these kernels apart from others in the cache.
  static const char family = 0;
  thread_local std::string key;
  key.clear();
  const auto append = [&]<class Item>(std::span<const Item> items) {
    static_assert(std::has_unique_object_representations_v<Item>, "padding would be hashed");
    const std::size_t count = items.size();
    key.append(reinterpret_cast<const char*>(&count), sizeof(count));
    key.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
  };
  append(std::span(&variant, 1));
  append(std::span(program.code));
  append(std::span(program.sinks));
  append(std::span(program.operand_types));
  return gpu.kernels().get(&family, key, [&] {
    gpu.check_float64("an expression",
                      std::ranges::count(program.code, DType::float64, &Instruction::type) > 0);
    return source_of(program, variant);
  });
}

void fill_words(const Pass& pass, const GpuPlan& plan, i64* words) {
  const int operands = pass.program.operands();
  for (int k = 0; k < operands; ++k) {
    *words++ = pass.at[k].offset -
               (pass.arrays[k] != nullptr ? ArrayAccess::storage(*pass.arrays[k]).origin : 0);
  }
  for (int i = 0; i < plan.axes.size(); ++i) {
    const Divisor divisor = gpu::make_divisor(plan.variant.wide_indices ? 1 : plan.extents[i]);
    *words++ = plan.extents[i];
    *words++ = i64{divisor.shift} << 32 | divisor.magic;
    const i64 slot = plan.axes[i] == pass.shape.size() - 1 ? plan.variant.vector : 1;
    for (int k = 0; k < operands; ++k) *words++ = pass.at[k].strides[plan.axes[i]] * slot;
  }
  std::ranges::copy(pass.scalars, words);
}

void launch(const Pass& pass, const GpuPlan& plan, const Device& device) {
  gpu::Gpu& gpu = gpu::gpu_of(device);
  const Program& program = pass.program;
  if (logging()) {
    log("{}: {} instructions over {}, {} elements at a time, {} groups, {} splits",
        to_string(device), program.code.size(), to_string(pass.shape), plan.variant.vector,
        plan.groups, plan.splits);
  }
  gpu::Kernel& kernel = kernel_for(gpu, program, plan.variant);

  Arguments arguments;
  arguments.header = plan.header;
  arguments.header.split_stride = pass.split_stride;
  fill_words(pass, plan, arguments.words);
  std::size_t argument_size = sizeof(PassHeader) + plan.variant.words * sizeof(i64);

  std::array<const Array*, max_operands + 1> reads{};
  std::copy_n(pass.arrays.begin(), program.inputs(), reads.begin());
  std::array<void*, max_operands + 1> buffers{};
  std::size_t buffer_count = 0;
  for (const Array* array : std::span(pass.arrays).first(program.operands())) {
    if (array != nullptr) buffers[buffer_count++] = array->native_handle();
  }
  std::optional<Array> words;
  if (plan.variant.words_in_buffer) {
    words = wrap(arguments.words, {plan.variant.words}).to(device);
    reads[program.inputs()] = &*words;
    buffers[buffer_count++] = words->native_handle();
    argument_size = sizeof(PassHeader);
  }
  gpu.submit(std::span(reads).first(program.inputs() + 1),
             std::span(pass.arrays).subspan(program.inputs(), program.sinks.size()),
             [&](gpu::Queue queue) {
               gpu.limits().for_each_launch(plan.groups, [&](Range groups) {
                 arguments.header.first_group = groups.begin;
                 kernel.launch(queue,
                               {groups.size(), 1 << plan.variant.log_threads,
                                std::span(buffers).first(buffer_count),
                                std::as_bytes(std::span(&arguments, 1)).first(argument_size)});
               });
             });
}

}  // namespace

void run_on_gpu(Pass& pass, const Device& device, Split split) {
  const GpuPlan plan = plan_pass(pass, gpu::gpu_of(device).limits());
  split(plan.splits);
  launch(pass, plan, device);
}

bool run_rows_on_gpu(const Pass& pass, const Device& device) {
  const std::optional<GpuPlan> plan = plan_resident_rows(pass, gpu::gpu_of(device).limits());
  if (plan) launch(pass, *plan, device);
  return plan.has_value();
}

}  // namespace sennit::expr
