#include "expr/cpu/values.hpp"

#include <algorithm>

namespace sennit::expr::host {
namespace {

/// The conditions are limited, since each combination of their values may get a routine of its own.
constexpr std::size_t most_conditions = 16;

/// Makes a position or a gather work in 32 bits, if the program converts it to or from 32 bits.
void narrow_indices(Value& value, std::span<const Value> earlier) {
  if (value.args[0] == none) return;
  const Value& arg = earlier[value.args[0]];
  if (value.op == Op::convert && arg.op == Op::position && is_integer(value.type) &&
      size_of(value.type) == 4 && size_of(arg.type) == 8) {
    static_cast<Instruction&>(value) = {Op::position, value.type, 0, arg.source};
  }
  if (value.op == Op::gather && arg.op == Op::convert && earlier[arg.args[0]].type == DType::int32)
    value.args[0] = arg.args[0];
}

void find_levels(std::span<Value> code, const Variant& variant) {
  for (Value& value : code) {
    value.level = uses_operand(value.op) ? variant.operands[value.source].level : Level::pass;
    for (const i32 arg : value.args) {
      if (arg != none) value.level = std::max(value.level, code[arg].level);
    }
  }
}

/// Replaces each select whose condition is known by the side that it takes.
void make_choices(Values& values, u64 choices) {
  std::vector<i32> chosen;
  const auto resolve = [&](i32& index) { index = index == none ? none : chosen[index]; };
  for (Value& value : values.code) {
    const auto bit =
        std::ranges::find(values.conditions, value.args[2]) - values.conditions.begin();
    std::ranges::for_each(value.args, resolve);
    const bool is_known = value.op == Op::select && bit < std::ssize(values.conditions);
    chosen.push_back(is_known ? value.args[(choices >> bit & 1) != 0 ? 0 : 1]
                              : static_cast<i32>(chosen.size()));
  }
  for (Sink& sink : values.sinks) {
    resolve(sink.value);
    resolve(sink.imag);
  }
  values.conditions.clear();
}

void count_uses(Values& values) {
  const auto use = [&](i32 index, Level by) {
    if (index == none) return;
    Value& value = values.code[index];
    ++value.uses;
    value.is_hoisted = value.is_hoisted || (value.level < by && !value.is_in_memory());
  };
  for (const i32 condition : values.conditions) use(condition, Level::element);
  for (const Sink& sink : values.sinks) {
    use(sink.value, Level::element);
    use(sink.imag, Level::element);
  }
  for (auto value = values.code.rbegin(); value != values.code.rend(); ++value) {
    if (value->uses == 0) continue;
    for (const i32 arg : value->args) use(arg, value->level);
  }
}

/// Fuses a value with an argument that nothing else uses, which saves a store and a load.
void pair_with_argument(Value& outer, std::span<Value> code) {
  for (const int side : {0, 1}) {
    if (outer.args[side] == none) continue;
    Value& inner = code[outer.args[side]];
    if (inner.level != outer.level || inner.paired_loop != nullptr || inner.uses != 1) continue;
    outer.paired_loop = paired_loop_for({inner.op, outer.op, side == 1}, outer.type);
    if (outer.paired_loop == nullptr) continue;
    outer.args = {inner.args[0], inner.args[1], outer.args[1 - side]};
    inner.uses = 0;
    return;
  }
}

}  // namespace

Values::Values(const Program& program, const Variant& variant) : sinks(program.sinks) {
  for (const Instruction& instruction : program.code) {
    Value value{instruction};
    narrow_indices(value, code);
    code.push_back(value);
  }
  find_levels(code, variant);
  for (const Value& value : code) {
    const i32 condition = value.args[2];
    if (value.op == Op::select && value.level > Level::pass &&
        code[condition].level == Level::pass && conditions.size() < most_conditions &&
        std::ranges::count(conditions, condition) == 0)
      conditions.push_back(condition);
  }
  if (variant.choices) {
    make_choices(*this, *variant.choices);
    find_levels(code, variant);
  }
  if (!conditions.empty()) sinks.clear();
  count_uses(*this);
  for (Value& value : code) {
    if (value.uses > 0 && variant.generated_set == cpu::InstructionSet::other)
      pair_with_argument(value, code);
  }
}

}  // namespace sennit::expr::host
