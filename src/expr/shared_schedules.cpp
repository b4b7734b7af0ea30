#include "expr/shared_schedules.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/key_hash.hpp"
#include "cpu/host.hpp"
#include "cpu/instruction_set.hpp"
#include "expr/plan_key.hpp"

namespace sennit::expr {
namespace {

/// Describes goals by everything that their schedule depends on. Nodes and blocks of memory are
/// numbered as they are met, so the key records which are the same, but not their addresses. Each
/// struct is unpacked whole, so that a new field cannot be forgotten here.
class Outline {
 public:
  explicit Outline(std::span<const Goal> goals) {
    const auto& [cache_bytes, task_bytes, generates_code] = cpu::limits();
    add_words(cache_bytes, task_bytes, generates_code, cpu::instruction_set());
    for (const auto& [expression, out_shape, out_type] : goals) {
      const auto& [type, shape, device, real, imag, weak] = expression.value();
      add_words(out_type, type, device.has_value(), weak.has_value());
      add(out_shape);
      add(shape);
      add(real);
      add(imag);
      if (weak) add(*weak);
    }
  }

  PlanKey key;
  /// A call's function cannot be compared, so the key does not describe it.
  bool has_call = false;
  /// A view of the start of each block of memory that the goals read.
  std::vector<Array> blocks;

 private:
  void add_words(auto... words) { (key.add(static_cast<i64>(words)), ...); }

  /// Adds the number of a node or a block, and returns whether it is new.
  bool add_identity(const void* thing) {
    const auto [entry, is_new] = numbers_.try_emplace(thing, std::ssize(numbers_));
    key.add(entry->second);
    return is_new;
  }

  void add(const Dims& dims) {
    key.add(dims.size());
    for (const i64 each : dims) key.add(each);
  }

  void add(const Number& number) {
    const auto& [value, parameter, type] = number;
    add_words(parameter, type, value.value().index());
    std::visit([&](auto held) { add_bits(held); }, value.value());
  }

  void add_bits(std::integral auto value) { add_words(value); }
  void add_bits(std::complex<double> value) {
    add_words(std::bit_cast<i64>(value.real()), std::bit_cast<i64>(value.imag()));
  }

  void add(const NodePtr& node) {
    if (!node) return key.add(none);
    if (!add_identity(node.get())) return;
    // The last three follow from the others.
    const auto& [op, type, args, part, array, number, reach, depth, cost, has_costly_part] = *node;
    add_words(op, type, part, array.has_value());
    for (const NodePtr& arg : args) add(arg);
    if (op == Op::scalar) add(number);
    if (!array) return;
    add_words(reach.begin, reach.end, array->dtype(), array->byte_offset());
    add(array->shape());
    add(array->strides());
    if (add_identity(&ArrayAccess::storage(*array))) add_storage(*array);
  }

  void add_storage(const Array& array) {
    const Placeholder* placeholder = placeholder_of(array);
    add_words(placeholder != nullptr);
    if (placeholder == nullptr)
      return blocks.push_back(restride(array, array.dtype(), {}, {}, -array.byte_offset()));
    has_call = has_call || placeholder->call;
    add_words(placeholder->parameter, placeholder->stage.has_value());
    if (placeholder->stage) add(*placeholder->stage);
  }

  void add(const Stage& stage) {
    const auto& [value, shape, fold, result_shape, is_optional, primary, least_primary] = stage;
    add_words(fold.has_value(), fold.value_or(Op::add), is_optional);
    add_bits(least_primary);
    add(shape);
    add(result_shape);
    add(value);
    add(primary);
  }

  std::unordered_map<const void*, i64> numbers_;
};

}  // namespace

SharedSchedule shared_schedule(std::vector<Goal> goals) {
  constexpr std::size_t most_schedules = 256;
  thread_local std::unordered_map<std::string, std::shared_ptr<const Schedule>, KeyHash,
                                  std::equal_to<>>
      schedules;
  // A GPU's schedule is not kept, since that would keep its device open.
  if (std::ranges::any_of(goals, is_for_gpu, &Goal::value))
    return {std::make_shared<Schedule>(std::move(goals))};
  Outline outline(goals);
  if (outline.has_call) return {std::make_shared<Schedule>(std::move(goals))};

  if (const auto known = schedules.find(outline.key.bytes()); known != schedules.end())
    return {known->second, std::move(outline.blocks)};
  const auto fresh = std::make_shared<Schedule>(std::move(goals));
  fresh->release_blocks(outline.blocks);
  if (schedules.size() == most_schedules) schedules.clear();
  schedules.emplace(outline.key.bytes(), fresh);
  return {fresh, std::move(outline.blocks)};
}

}  // namespace sennit::expr
