// Building a routine: the values of each level (pass, row or element) are turned into operations.
//
// A level runs in phases. Each phase has some operations on buffers, and then at most one kernel. A
// value is put in the last phase that can have it, so that few wait in buffers.
#include "expr/cpu/routine.hpp"

#include <algorithm>

#include "expr/cpu/values.hpp"

namespace sennit::expr::host {
namespace {

// How a value is obtained.
enum class Form : u8 {
  unused,
  /// Each kernel that needs the value loads it straight from where it is.
  direct,
  /// A generated kernel computes the value.
  generated,
  /// An operation of its own leaves the value in a buffer.
  buffered,
};

/// What one level does with a value.
struct ValuePlan {
  Form form = Form::unused;
  int phase = 0;
  bool needs_buffer = false;
  /// Whether a Store reads the value. By then a kernel or another Store may have overwritten its
  /// operand, so it must be a real copy.
  bool is_stored = false;
  int readers_left = 0;
  i32 buffer = none;
};

class RoutineBuilder {
 public:
  RoutineBuilder(const Program& program, const Variant& variant)
      : program_(program),
        variant_(variant),
        values_(program, variant),
        hoisted_buffers_(program.code.size()) {}

  /// Returns nothing if the system refuses executable memory.
  std::optional<Routine> build() {
    for (const Level level : {Level::pass, Level::row, Level::element}) build_level(level);
    for (const i32 condition : values_.conditions)
      routine_.conditions.push_back(source_of(condition).port);
    if (kernels_.empty()) return std::move(routine_);
    const MachineCode code = generate(variant_.generated_set, kernels_);
    if (code.functions.empty()) return std::nullopt;
    auto function = code.functions.begin();
    for (std::vector<Operation>& operations : routine_.by_level) {
      for (Operation& operation : operations) {
        if (auto* kernel = std::get_if<RunKernel>(&operation)) kernel->function = *function++;
      }
    }
    routine_.machine_code = code.memory;
    return std::move(routine_);
  }

 private:
  void build_level(Level level) {
    level_ = level;
    free_buffers_.clear();
    plans_.assign(values_.code.size(), {});
    choose_forms();
    choose_phases();
    for (int phase = 0; phase <= last_phase_; ++phase) {
      for (i32 i = 0; i < std::ssize(plans_); ++i) {
        if (plans_[i].form == Form::buffered && plans_[i].phase == phase) add_operation(i);
      }
      add_kernel(phase);
    }
    for (const Sink& sink : sinks()) {
      if (is_direct(sink)) continue;
      const i64 size = size_of(values_.code[sink.value].type);
      operations().emplace_back(Store{plans_[sink.value].buffer,
                                      sink.imag == none ? none : plans_[sink.imag].buffer, size,
                                      &staging_for(size), operand_of(sink)});
    }
    for (i32 i = 0; i < std::ssize(plans_); ++i) {
      if (!is_hoisted(i)) continue;
      hoisted_buffers_[i] = plans_[i].buffer;
      if (level == Level::row)
        routine_.row_values.push_back({hoisted_buffers_[i], size_of(values_.code[i].type)});
    }
    routine_.is_direct =
        operations().size() == 1 && std::holds_alternative<RunKernel>(operations()[0]);
  }

  std::vector<Operation>& operations() { return routine_.by_level[static_cast<int>(level_)]; }
  bool generates() const { return variant_.generated_set != cpu::InstructionSet::other; }

  std::span<const Sink> sinks() const {
    return level_ == Level::element ? values_.sinks : std::span<const Sink>();
  }
  i32 operand_of(const Sink& sink) const {
    return program_.inputs() + static_cast<i32>(&sink - values_.sinks.data());
  }
  bool is_direct(const Sink& sink) const {
    return generates() && variant_.operands[operand_of(sink)].is_adjacent;
  }
  bool is_hoisted(i32 index) const {
    return values_.code[index].is_hoisted && values_.code[index].level == level_;
  }

  /// Whether the value already exists, in memory or from an outer level.
  bool is_available(const Value& value) const {
    return value.is_in_memory() || value.level < level_;
  }
  bool gathers_rows(const Value& value) const {
    return value.op == Op::gather && values_.code[value.args[0]].level < level_;
  }

  /// Returns the arguments that this level must provide before it can compute the value.
  std::span<const i32> args_of(const Value& value) const {
    if (is_available(value) || gathers_rows(value)) return {};
    return {value.args.begin(), std::ranges::find(value.args, none)};
  }

  Source source_of(i32 index) const {
    const Value& value = values_.code[index];
    if (value.op == Op::scalar)
      return {{scalars_place, value.source * i32{sizeof(u64)}}, Level::pass};
    if (value.op != Op::load) return {{hoisted_buffers_[index]}, value.level};
    return {port_into_operand(value), value.level};
  }

  static Port port_into_operand(const Value& value) {
    return {value.source, static_cast<i32>(value.part * size_of(value.type))};
  }

  Form form_of(const Value& value) const {
    if (!generates()) return Form::buffered;
    if (!is_available(value)) {
      const DType from = value.args[0] == none ? value.type : values_.code[value.args[0]].type;
      return can_generate(variant_.generated_set, value.op, from, value.type) ? Form::generated
                                                                              : Form::buffered;
    }
    const bool is_reachable =
        value.level == Level::pass ||
        (value.level < level_ ? !variant_.joins_rows : variant_.operands[value.source].is_adjacent);
    return is_reachable ? Form::direct : Form::buffered;
  }

  void choose_forms() {
    const auto read = [&](i32 index, bool from_buffer) -> ValuePlan& {
      ValuePlan& plan = plans_[index];
      plan.form = form_of(values_.code[index]);
      plan.needs_buffer = plan.needs_buffer || from_buffer || plan.form == Form::buffered;
      ++plan.readers_left;
      return plan;
    };
    for (const Sink& sink : sinks()) {
      for (const i32 part : {sink.value, sink.imag}) {
        if (part != none && is_direct(sink)) read(part, false);
        if (part != none && !is_direct(sink)) read(part, true).is_stored = true;
      }
    }
    for (i32 i = std::ssize(plans_) - 1; i >= 0; --i) {
      if (is_hoisted(i)) read(i, true);
      if (plans_[i].form == Form::unused) continue;
      for (const i32 arg : args_of(values_.code[i])) read(arg, plans_[i].form == Form::buffered);
    }
  }

  /// Returns how many phases before its reader an argument must be. Operations on buffers run
  /// before their phase's kernel, so what a kernel gives them must come from an earlier phase.
  int lead(i32 arg, i32 reader) const {
    return plans_[reader].form == Form::buffered && plans_[arg].form != Form::buffered ? 1 : 0;
  }

  void choose_phases() {
    last_phase_ = 0;
    for (i32 i = 0; i < std::ssize(plans_); ++i) {
      if (plans_[i].form == Form::unused) continue;
      for (const i32 arg : args_of(values_.code[i]))
        plans_[i].phase = std::max(plans_[i].phase, plans_[arg].phase + lead(arg, i));
      last_phase_ = std::max(last_phase_, plans_[i].phase);
    }
    for (ValuePlan& plan : plans_) plan.phase = last_phase_;
    std::vector<int> last_reads(plans_.size());
    for (const Sink& sink : sinks()) last_reads[sink.value] = last_phase_;
    for (i32 i = std::ssize(plans_) - 1; i >= 0; --i) {
      ValuePlan& plan = plans_[i];
      if (plan.form == Form::unused) continue;
      if (plan.form == Form::generated && last_reads[i] > plan.phase) plan.needs_buffer = true;
      for (const i32 arg : args_of(values_.code[i])) {
        plans_[arg].phase = std::min(plans_[arg].phase, plan.phase - lead(arg, i));
        last_reads[arg] = std::max(last_reads[arg], plan.phase);
      }
    }
  }

  /// Whether the value's buffer can be shared with other values. A Fetch's or a Gather's cannot,
  /// since they may point its place elsewhere, and a Fetch remembers what its buffer holds.
  bool shares_buffer(i32 index) const {
    return plans_[index].form != Form::buffered ||
           !(is_available(values_.code[index]) || values_.code[index].op == Op::gather);
  }

  i32 take_buffer(i32 index) {
    if (free_buffers_.empty() || !shares_buffer(index))
      free_buffers_.push_back(first_buffer + routine_.buffers++);
    plans_[index].buffer = free_buffers_.back();
    free_buffers_.pop_back();
    return plans_[index].buffer;
  }

  void release_args(i32 index) {
    for (const i32 arg : args_of(values_.code[index])) {
      ValuePlan& plan = plans_[arg];
      if (--plan.readers_left == 0 && plan.buffer != none && shares_buffer(arg))
        free_buffers_.push_back(plan.buffer);
    }
  }

  void add_operation(i32 index) {
    operations().push_back(operation_for(index, take_buffer(index)));
    release_args(index);
  }

  Operation operation_for(i32 index, i32 result) const {
    const Value& value = values_.code[index];
    const i64 size = size_of(value.type);
    const Staging* staging = &staging_for(size);
    const bool may_point = level_ == Level::element && !plans_[index].is_stored;
    if (is_available(value))
      return Fetch{source_of(index), {}, 0, size, staging, result, may_point};
    if (value.op == Op::position) return Iota{value.source, staging, result};

    const DType from = values_.code[value.args[0]].type;
    if (gathers_rows(value)) {
      return Fetch{{port_into_operand(value), level_},
                   source_of(value.args[0]),
                   size_of(from),
                   size,
                   staging,
                   result,
                   may_point};
    }
    std::array<i32, 3> args{};
    for (std::size_t i = 0; i < args.size(); ++i)
      args[i] = plans_[value.args[value.args[i] == none ? 0 : i]].buffer;
    switch (value.op) {
      case Op::gather:
        return Gather{
            port_into_operand(value), args[0], size_of(from), size, staging, result, may_point};
      case Op::convert: return Convert{cpu::Converter({from, value.type}), args[0], result};
      case Op::reinterpret: return Convert{cpu::Converter({from, from}), args[0], result};
      default:
        return RunLoop{value.paired_loop != nullptr ? value.paired_loop : loop_for(value.op, from),
                       args, result};
    }
  }

  /// Returns the port for a value that the kernel does not compute. Only the first load of each
  /// operand prefetches.
  Port port_for(i32 index) {
    if (plans_[index].form != Form::direct) return {plans_[index].buffer};
    auto [port, level] = source_of(index);
    port.repeats = level == Level::pass || level < level_;
    if (!port.repeats && variant_.operands[port.place].is_far)
      port.is_far = !std::exchange(is_prefetched_[port.place], true);
    return port;
  }

  void add_kernel(int phase) {
    Kernel kernel;
    std::vector<i32> numbers(plans_.size(), none);
    const auto number_of = [&](i32 index) {
      if (numbers[index] != none) return numbers[index];
      kernel.code.push_back(
          {Op::load, values_.code[index].type, 0, static_cast<i32>(kernel.inputs.size())});
      kernel.inputs.push_back(port_for(index));
      return numbers[index] = std::ssize(kernel.code) - 1;
    };
    std::vector<i32> members;
    for (i32 i = 0; i < std::ssize(plans_); ++i) {
      const ValuePlan& plan = plans_[i];
      if (plan.phase != phase || plan.form == Form::unused || plan.form == Form::buffered) continue;
      if (plan.form == Form::generated) {
        Instruction instruction = values_.code[i];
        for (i32& arg : instruction.args) arg = arg == none ? none : number_of(arg);
        numbers[i] = std::ssize(kernel.code);
        kernel.code.push_back(instruction);
      }
      if (plan.needs_buffer) kernel.stores.push_back({number_of(i), {take_buffer(i)}});
      members.push_back(i);
    }
    for (const Sink& sink : sinks()) {
      if (phase < last_phase_ || !is_direct(sink)) continue;
      const i32 operand = operand_of(sink);
      kernel.stores.push_back(
          {number_of(sink.value), {.place = operand, .is_far = variant_.operands[operand].is_far}});
    }
    for (const i32 member : members) release_args(member);
    if (kernel.stores.empty()) return;
    kernels_.push_back(std::move(kernel));
    operations().emplace_back(RunKernel{});
  }

  const Program& program_;
  const Variant& variant_;
  const Values values_;
  Routine routine_;
  std::vector<Kernel> kernels_;
  /// The buffer of each value that was hoisted to an outer level.
  std::vector<i32> hoisted_buffers_;
  std::array<bool, max_operands> is_prefetched_{};

  Level level_ = Level::pass;
  std::vector<ValuePlan> plans_;
  int last_phase_ = 0;
  std::vector<i32> free_buffers_;
};

}  // namespace

Routine build_routine(const Program& program, const Variant& variant) {
  if (std::optional<Routine> routine = RoutineBuilder(program, variant).build())
    return std::move(*routine);
  Variant portable = variant;
  portable.generated_set = cpu::InstructionSet::other;
  return *RoutineBuilder(program, portable).build();
}

}  // namespace sennit::expr::host
