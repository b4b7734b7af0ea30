// Running a schedule: guarding against outputs that overlap inputs, allocating temporaries, and
// binding each pass to its arrays.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "copy/execute.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "expr/cpu/row_tiles.hpp"
#include "expr/cpu/small_pass.hpp"
#include "expr/pass.hpp"
#include "expr/row_chains.hpp"
#include "gpu/scratch_scope.hpp"
#include "runtime/memory.hpp"
#include "sennit/creation.hpp"

namespace sennit {
namespace expr {
namespace {

Array view_of(const Array& base, const Operand& operand, const Dims& shape) {
  Dims strides = operand.placement.strides;
  for (i64& stride : strides) stride /= size_of(operand.type);
  return restride(base, operand.type, shape, strides, operand.placement.offset);
}

const Dims& shape_read(const Operand& input, const Step& step) {
  return step.function ? input.shape : step.shape;
}

/// Returns the range of bytes that a step may read of an input, counted from the first element of
/// its slot's array.
Range bytes_read(const Operand& input, const Step& step) {
  const Dims& shape = shape_read(input, step);
  if (product(shape) == 0) return {};
  const Range starts = byte_span(shape, input.placement, 0);
  const Range reach = input.reach.size() > 0 ? input.reach : Range{0, size_of(input.type)};
  return {starts.begin + reach.begin, starts.end + reach.end};
}

/// Returns a view of all that a step may read of an input. For a gather, it is a flat run of bytes.
Array memory_read(const Array& base, const Operand& input, const Step& step) {
  const Range bytes = bytes_read(input, step);
  if (input.reach.size() == 0 || bytes.size() == 0)
    return view_of(base, input, shape_read(input, step));
  return restride(base, DType::uint8, {bytes.size()}, {1}, bytes.begin);
}

/// Whether the input has exactly the layout of `out`, so that writing an element overwrites only
/// the input of that same element.
bool reads_exactly(const Operand& input, const Step& step, const Array& base, const Array& out) {
  const Dims& shape = shape_read(input, step);
  const i64 size = size_of(out.dtype());
  if (input.reach.size() > 0 || size_of(input.type) != size || shape != out.shape() ||
      address_of(base) + input.placement.offset != address_of(out))
    return false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && input.placement.strides[axis] != out.strides()[axis] * size)
      return false;
  }
  return true;
}

}  // namespace

const Array& Workspace::take(const Dims& shape, DType type, const Device& device) {
  if (used_ == arrays_.size()) arrays_.emplace_back();
  Array& array = arrays_[used_++];
  if (array.shape() != shape || array.dtype() != type || array.device() != device)
    array = empty(shape, type, device);
  return array;
}

class Run {
 public:
  Run(const Schedule& schedule, const Bindings& bindings)
      : schedule_(schedule),
        bindings_(bindings),
        device_(schedule.device_.value_or(bindings.out[0].device())) {
    if (bindings.workspace != nullptr) bindings.workspace->rewind();
  }

  void run() {
    if (!bindings_.outputs_are_new) protect_outputs();
    auto chain = schedule_.chains_.begin();
    i64 chained_until = 0;
    for (const Step& step : schedule_.steps_) {
      const i64 number = &step - schedule_.steps_.data();
      if (chain != schedule_.chains_.end() && chain->steps.begin == number) {
        if (run(*chain)) chained_until = chain->steps.end;
        ++chain;
      }
      if (number >= chained_until) is_needed(step) ? run(step) : skip(step);
      if (held_.empty()) continue;
      const auto release = [&](int index) {
        const Slot& slot = schedule_.slots_[index];
        if (slot.index == none && &schedule_.steps_[slot.last_step] == &step) held_.erase(index);
      };
      for (const Operand& operand : step.operands) release(operand.slot);
      if (step.guard.slot != none) release(step.guard.slot);
    }
    for (std::size_t i = 0; i < bindings_.out.size() && !held_.empty(); ++i) {
      if (const auto stand_in = held_.find(schedule_.results_[i]); stand_in != held_.end())
        copy(stand_in->second.reshape(bindings_.out[i].shape()), bindings_.out[i]);
    }
  }

 private:
  /// Checks the outputs. Each that cannot be written directly gets a temporary stand-in, which is
  /// copied to it at the end of the run.
  void protect_outputs() {
    const OverlapIndex outputs(bindings_.out);
    for (std::size_t i = 0; i < bindings_.out.size(); ++i) {
      const Array& out = bindings_.out[i];
      check_output("out", out);
      if (i > 0) {
        outputs.for_each_overlap(out, [&](std::size_t other) {
          if (other != i) fail("out: two of the outputs may share memory");
        });
      }
      const bool has_fixed_layout =
          schedule_.slots_[schedule_.results_[i]].kind == Slot::Kind::temporary;
      if (out.device() != device_ ||
          (has_fixed_layout &&
           (!out.is_contiguous() || address_of(out) % size_of(out.dtype()) != 0)))
        divert_output(i);
    }
    for (const Step& step : schedule_.steps_) {
      protect_inputs(step, outputs);
      for (std::size_t i = 0; step.checks_values && i < bindings_.out.size(); ++i) {
        if (writer_of(i) < &step) divert_output(i);
      }
    }
  }

  /// Gives a stand-in to each output that could overwrite one of this step's inputs before it is
  /// read.
  void protect_inputs(const Step& step, const OverlapIndex& outputs) {
    for (const Operand& input : std::span(step.operands).first(step.program.inputs())) {
      if (schedule_.slots_[input.slot].kind > Slot::Kind::parameter) continue;
      const Array& base = array_in(input.slot);
      outputs.for_each_near(base, bytes_read(input, step), [&](std::size_t i) {
        const Step* writer = writer_of(i);
        const Array& out = bindings_.out[i];
        if (writer > &step || (writer == &step && reads_exactly(input, step, base, out))) return;
        if (may_overlap(memory_read(base, input, step), out)) divert_output(i);
      });
    }
  }

  const Step* writer_of(std::size_t output) const {
    return &schedule_.steps_[schedule_.slots_[schedule_.results_[output]].first_step];
  }

  void divert_output(std::size_t i) {
    const Array& out = bindings_.out[i];
    if (!held_.contains(schedule_.results_[i]))
      held_.emplace(schedule_.results_[i], fresh(out.shape(), out.dtype()));
  }

  bool is_needed(const Step& step) {
    if (step.guard.slot == none) return true;
    const Array& primary = array_in(step.guard.slot);
    return !all_in_range(bytes_of(primary), primary.size(), primary.dtype(), step.guard.least);
  }

  void skip(const Step& step) {
    for (const Operand& sink : std::span(step.operands).subspan(step.program.inputs()))
      skipped_.insert(sink.slot);
  }

  Array fresh(const Dims& shape, DType type) const {
    return bindings_.workspace != nullptr ? bindings_.workspace->take(shape, type, device_)
                                          : scratch_array(shape, type, device_);
  }

  const Array& array_in(int index) {
    const Slot& slot = schedule_.slots_[index];
    if (slot.kind == Slot::Kind::fixed) return slot.array;
    if (slot.kind == Slot::Kind::block) return bindings_.blocks[slot.index];
    if (slot.kind == Slot::Kind::parameter) return bindings_.arrays[slot.index];
    if (const auto known = held_.empty() ? held_.end() : held_.find(index); known != held_.end())
      return known->second;
    if (slot.index != none) return bindings_.out[slot.index];
    return held_.emplace(index, fresh(slot.shape, slot.type)).first->second;
  }

  /// Runs a call. The function allocates its own result, which is copied at the end of the run if
  /// it is an output.
  void call(const Step& step) {
    std::vector<Array> inputs;
    for (const Operand& input : std::span(step.operands).first(step.program.inputs()))
      inputs.push_back(view_of(array_in(input.slot), input, input.shape));
    const gpu::ScratchScope scratch;
    const Array result = step.function(inputs);
    held_.insert_or_assign(step.operands.back().slot, copying::contiguous(result));
  }

  void run(const Step& step) {
    if (step.function) return call(step);
    std::array<u64, max_scalars> scalars;
    if (step.small && run_small(step, scalars)) return;
    Pass pass = pass_for(step, scalars);
    if (product(step.shape) == 0) return;
    run_pass(pass, step.refold, device_,
             [&](const Dims& shape, DType type) { return fresh(shape, type); });
  }

  /// Returns false if an operand is not laid out as the small pass expects.
  bool run_small(const Step& step, std::span<u64> scalars) {
    host::Offsets arrays;
    for (int k = 0; k < step.program.operands(); ++k) {
      const int index = step.operands[k].slot;
      const Slot::Kind kind = schedule_.slots_[index].kind;
      if (is_skipped(index)) return false;
      arrays[k] = 0;
      if (kind == Slot::Kind::positions) continue;
      const Array& array = array_in(index);
      if (kind == Slot::Kind::output && !array.is_contiguous()) return false;
      arrays[k] = address_of(array);
    }
    step.small->run(step.program, scalars_for(step, scalars), arrays);
    return true;
  }

  bool is_skipped(int slot) const { return !skipped_.empty() && skipped_.contains(slot); }

  /// Returns false if the chain's steps must run one by one instead.
  bool run(const RowChain& chain) {
    const Step& step = chain.whole;
    if (product(step.shape) == 0 || overwrites_an_input(step)) return false;
    if (device_.backend() == Backend::cpu) return run_in_tiles(chain);
    std::array<u64, max_scalars> scalars;
    Pass pass = pass_for(step, scalars);
    for (int k = step.program.inputs(); k + 1 < step.program.operands(); ++k) {
      if (step.program.sink_of(k).action == Action::store_for_row &&
          schedule_.slots_[step.operands[k].slot].kind == Slot::Kind::output)
        pass.at[k].strides =
            strides_for_rows(pass.arrays[k]->shape(), pass.at[k].strides, chain.kept);
    }
    simplify(pass);
    return run_rows_on_gpu(pass, device_);
  }

  bool run_in_tiles(const RowChain& chain) {
    const std::span steps =
        std::span(schedule_.steps_).subspan(chain.steps.begin, chain.steps.size());
    const Dims& shape = chain.whole.shape;
    std::array<u64, max_scalars> first_scalars;
    const std::optional<Dims> tile =
        host::choose_tile(pass_for(steps[0], first_scalars, chain.steps), chain.kept);
    if (!tile) return false;

    std::deque<std::array<u64, max_scalars>> scalars;
    std::vector<host::TiledStep> tiled;
    tiled.reserve(steps.size());
    for (const Step& step : steps) {
      const int primary = step.guard.slot;
      if (primary != none && schedule_.slots_[primary].first_step < chain.steps.begin &&
          !is_needed(step)) {
        skip(step);
        continue;
      }
      host::TiledStep& each =
          tiled.emplace_back(pass_for(step, scalars.emplace_back(), chain.steps), step.refold);
      bool has_lasting_output = false;
      for (int k = 0; k < step.program.operands(); ++k) {
        const bool is_local = dies_within(step.operands[k].slot, chain.steps);
        each.local_slots[k] =
            is_local && !is_skipped(step.operands[k].slot) ? step.operands[k].slot : none;
        has_lasting_output = has_lasting_output || (k >= step.program.inputs() && !is_local);
        if (step.shape != shape)
          each.pass.at[k].strides =
              strides_for_rows(step.shape, each.pass.at[k].strides, chain.kept);
      }
      if (step.shape != shape) each.pass.shape = chain.kept;
      if (dies_within(primary, chain.steps) && !has_lasting_output) each.guard = step.guard;
    }
    host::run_in_tiles(tiled, shape, *tile);
    return true;
  }

  /// Whether a slot is a temporary that only these steps write and read.
  bool dies_within(int index, Range steps) const {
    if (index == none) return false;
    const Slot& slot = schedule_.slots_[index];
    return slot.kind == Slot::Kind::temporary && slot.index == none &&
           slot.first_step >= steps.begin && slot.last_step < steps.end;
  }

  /// Separate steps may overwrite what earlier ones have read. A chain that runs as one pass may
  /// overwrite an input only if each element goes exactly where it was read.
  bool overwrites_an_input(const Step& step) {
    if (bindings_.outputs_are_new) return false;
    const int inputs = step.program.inputs();
    for (const Operand& input : std::span(step.operands).first(inputs)) {
      if (schedule_.slots_[input.slot].kind > Slot::Kind::parameter) continue;
      const Array view = memory_read(array_in(input.slot), input, step);
      for (int k = inputs; k + 1 < step.program.operands(); ++k) {
        if (schedule_.slots_[step.operands[k].slot].index == none) continue;
        const Array& out = array_in(step.operands[k].slot);
        if (may_overlap(view, out) && !reads_exactly(input, step, array_in(input.slot), out))
          return true;
      }
    }
    return false;
  }

  std::span<const u64> scalars_for(const Step& step, std::span<u64> room) const {
    for (std::size_t i = 0; i < step.scalars.size(); ++i) {
      const int parameter = step.scalars[i].number.parameter;
      room[i] = parameter == none ? step.scalar_bits[i]
                                  : bits_of(step.scalars[i], bindings_.numbers[parameter]);
    }
    return room.first(step.scalars.size());
  }

  /// Binds a step to this run's arrays and numbers. Temporaries that live only within the steps
  /// `tiled` get no memory here, since each tile has its own.
  Pass pass_for(const Step& step, std::span<u64> scalars, Range tiled = {}) {
    Pass pass(step.program, scalars_for(step, scalars), step.shape);
    for (int k = 0; k < step.program.operands(); ++k) {
      const Operand& operand = step.operands[k];
      const Slot::Kind kind =
          operand.slot == none ? Slot::Kind::positions : schedule_.slots_[operand.slot].kind;
      if (is_skipped(operand.slot)) {
        host::read_zero(pass, k);
        continue;
      }
      pass.at[k] = operand.placement;
      const bool has_memory = kind != Slot::Kind::positions && !dies_within(operand.slot, tiled);
      pass.arrays[k] = has_memory ? &array_in(operand.slot) : nullptr;
      if (kind == Slot::Kind::output) pass.at[k].strides = placement_of(*pass.arrays[k]).strides;
      if (pass.arrays[k] != nullptr) pass.at[k].offset += address_of(*pass.arrays[k]);
    }
    return pass;
  }

  const Schedule& schedule_;
  const Bindings& bindings_;
  Device device_;
  /// Temporaries, and stand-ins for outputs that cannot be written directly, by slot.
  std::unordered_map<int, Array> held_;
  /// The slots of fallbacks that were not needed.
  std::unordered_set<int> skipped_;
};

void Schedule::run(const Bindings& bindings) const {
  if (!results_.empty()) Run(*this, bindings).run();
}

Array Schedule::make_output(std::size_t goal) const {
  const auto& [shape, type] = result_kinds_[goal];
  return empty(shape, type, device_ ? *device_ : default_device());
}

std::vector<Array> Schedule::make_outputs() const {
  std::vector<Array> outputs;
  outputs.reserve(results_.size());
  for (std::size_t goal = 0; goal < results_.size(); ++goal) outputs.push_back(make_output(goal));
  return outputs;
}

void Schedule::for_each_fixed(FunctionRef<void(const Array&)> visit) const {
  for (const Step& step : steps_) {
    for (const Operand& operand : step.operands) {
      const Slot& slot = slots_[operand.slot];
      if (slot.kind == Slot::Kind::fixed) visit(memory_read(slot.array, operand, step));
    }
  }
}

}  // namespace expr

std::vector<Array> evaluate(const std::vector<Expr>& expressions, const std::vector<Array>& out) {
  const expr::Schedule schedule(expr::goals_for(expressions, out));
  std::vector<Array> results = out.empty() ? schedule.make_outputs() : out;
  schedule.run({.out = results, .outputs_are_new = out.empty()});
  return results;
}

Array copy(const Expr& src, const Output& out) { return evaluate({src}, {out})[0]; }

Expr::operator Array() const { return evaluate({*this})[0]; }

}  // namespace sennit
