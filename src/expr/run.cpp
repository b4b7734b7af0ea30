// Running a schedule: overlap, temporaries, and each pass's layouts.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "cpu/threads.hpp"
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

/// What a step may read of an input. For a gather that is one run of bytes.
Array memory_read(const Array& base, const Operand& input, const Step& step) {
  const Dims& shape = step.function ? input.shape : step.shape;
  if (input.reach.size() == 0 || product(shape) == 0) return view_of(base, input, shape);
  const Range starts = byte_span(shape, input.placement, 1);
  return restride(base, DType::uint8, {starts.size() - 1 + input.reach.size()}, {1},
                  starts.begin + input.reach.begin);
}

/// Whether writing an element of `out` spoils no other element's input.
bool is_in_place(const Operand& input, const Array& read, const Array& out) {
  return input.reach.size() == 0 && same_elements(read, out);
}

/// The operand whose order in memory the loops follow: a stored output, else the largest input.
int leading_operand(const Pass& pass) {
  const int inputs = pass.program.inputs();
  if (pass.program.sinks[0].action == Action::store || inputs == 0) return inputs;
  int leader = 0;
  i64 most = 0;
  for (int k = 0; k < inputs; ++k) {
    i64 bytes = pass.arrays[k] != nullptr ? pass.size(k) : 0;
    for (int axis = 0; axis < pass.shape.size(); ++axis)
      bytes *= pass.at[k].strides[axis] != 0 ? pass.shape[axis] : 1;
    if (bytes > std::exchange(most, std::max(most, bytes))) leader = k;
  }
  return leader;
}

void simplify(Pass& pass) {
  const int count = pass.program.operands();
  std::array<Placement*, max_operands> operands{};
  for (int k = 0; k < count; ++k) operands[k] = &pass.at[k];
  std::swap(operands[0], operands[leading_operand(pass)]);
  sennit::simplify(pass.shape, std::span(operands.data(), count));
  if (!pass.shape.empty()) return;
  pass.shape = {1};
  for (int k = 0; k < count; ++k) pass.at[k].strides = {0};
}

/// Whether every element of a contiguous array on the CPU is finite, and at least `least` in size.
template <class T>
bool all_in_range(const Array& array, T least) {
  std::atomic<bool> result = true;
  cpu::parallel_ranges(array.size(), array.nbytes(), [&](Range range) {
    int outside = 0;
    for (const T value : std::span(array.data<T>() + range.begin, range.size())) {
      outside |= !(std::abs(value) >= least);
      outside |= std::abs(value) > std::numeric_limits<T>::max();
    }
    if (outside != 0) result = false;
  });
  return result;
}

}  // namespace

int Pass::transposed_axis(int operand) const {
  const Dims& strides = at[operand].strides;
  const auto loads = [&](const Instruction& each) {
    return each.op == Op::load && each.source == operand;
  };
  if (operand >= program.inputs() || reduces() || std::abs(strides.back()) < 64 ||
      shape.back() < 16)
    return none;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::abs(strides[axis]) == size(operand) && shape[axis] >= 16 &&
        std::ranges::any_of(program.code, loads))
      return axis;
  }
  return none;
}

u64 identity_of(Op fold, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_floating(type)) {
    const double value = fold == Op::add        ? 0
                         : fold == Op::multiply ? 1
                         : fold == Op::minimum  ? infinity
                                                : -infinity;
    return type == DType::float64 ? std::bit_cast<u64>(value)
                                  : std::bit_cast<u32>(static_cast<float>(value));
  }
  if (fold == Op::add || fold == Op::multiply) return fold == Op::add ? 0 : 1;
  const u64 ones = ~u64{0} >> (64 - 8 * size_of(type));
  const u64 highest = kind_of(type) == Kind::signed_integer ? ones >> 1 : ones;
  return fold == Op::minimum ? highest : ones ^ highest;
}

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
      const auto release = [&](int index) {
        const Slot& slot = schedule_.slots_[index];
        if (slot.index == none && &schedule_.steps_[slot.last_step] == &step) held_.erase(index);
      };
      for (const Operand& operand : step.operands) release(operand.slot);
      if (step.guard.slot != none) release(step.guard.slot);
    }
    for (std::size_t i = 0; i < bindings_.out.size() && !held_.empty(); ++i) {
      if (const auto stand_in = held_.find(schedule_.results_[i]); stand_in != held_.end())
        copy(stand_in->second, bindings_.out[i]);
    }
  }

 private:
  /// Checks the outputs, and gives a stand-in to each that cannot be written directly.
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

  /// An input may be its own output only where each element is read before it is written.
  void protect_inputs(const Step& step, const OverlapIndex& outputs) {
    for (const Operand& input : std::span(step.operands).first(step.program.inputs())) {
      if (schedule_.slots_[input.slot].kind > Slot::Kind::parameter) continue;
      const Array view = memory_read(array_in(input.slot), input, step);
      outputs.for_each_overlap(view, [&](std::size_t i) {
        const Step* writer = writer_of(i);
        if (writer < &step || (writer == &step && !is_in_place(input, view, bindings_.out[i])))
          divert_output(i);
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
    return primary.dtype() == DType::float32
               ? !all_in_range(primary, static_cast<float>(step.guard.least))
               : !all_in_range(primary, step.guard.least);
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
    if (slot.kind == Slot::Kind::parameter) return bindings_.arrays[slot.index];
    if (const auto known = held_.find(index); known != held_.end()) return known->second;
    if (slot.index != none) return bindings_.out[slot.index];
    return held_.emplace(index, fresh(slot.shape, slot.type)).first->second;
  }

  /// The result is the function's own array, which is copied at the end if it is an output.
  void call(const Step& step) {
    std::vector<Array> inputs;
    for (const Operand& input : std::span(step.operands).first(step.program.inputs()))
      inputs.push_back(view_of(array_in(input.slot), input, input.shape));
    const gpu::ScratchScope scratch;
    const Array result = step.function(inputs);
    held_.insert_or_assign(step.operands.back().slot,
                           result.is_contiguous() ? result : copy(result));
  }

  void run(const Step& step) {
    if (step.function) return call(step);
    std::array<u64, max_scalars> scalars;
    Pass pass = pass_for(step, scalars);
    if (product(step.shape) > 0) run(pass, step.refold);
  }

  /// Returns false if the chain's steps must run one by one instead.
  bool run(const RowChain& chain) {
    const Step& step = chain.whole;
    if (product(step.shape) == 0 || overwrites_an_input(step)) return false;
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

  /// Steps may overwrite what earlier ones have read, but one pass only each element's own.
  bool overwrites_an_input(const Step& step) {
    if (bindings_.outputs_are_new) return false;
    const int inputs = step.program.inputs();
    for (const Operand& input : std::span(step.operands).first(inputs)) {
      if (schedule_.slots_[input.slot].kind > Slot::Kind::parameter) continue;
      const Array view = memory_read(array_in(input.slot), input, step);
      for (int k = inputs; k + 1 < step.program.operands(); ++k) {
        if (schedule_.slots_[step.operands[k].slot].index == none) continue;
        const Array& out = array_in(step.operands[k].slot);
        if (may_overlap(view, out) && !is_in_place(input, view, out)) return true;
      }
    }
    return false;
  }

  Pass pass_for(const Step& step, std::span<u64> scalars) {
    for (std::size_t i = 0; i < step.scalars.size(); ++i) {
      const int parameter = step.scalars[i].number.parameter;
      scalars[i] = parameter == none ? step.scalar_bits[i]
                                     : bits_of(step.scalars[i], bindings_.numbers[parameter]);
    }
    Pass pass(step.program, std::span(scalars.data(), step.scalars.size()), step.shape);
    for (int k = 0; k < step.program.operands(); ++k) {
      const Operand& operand = step.operands[k];
      const Slot::Kind kind =
          operand.slot == none ? Slot::Kind::positions : schedule_.slots_[operand.slot].kind;
      if (skipped_.contains(operand.slot)) {
        // Nothing uses a skipped fallback's values, so one zero serves for all of them.
        static const Array& zero = *new Array(zeros({}, DType::float64, Device()));
        pass.arrays[k] = &zero;
        pass.at[k] = {address_of(zero), Dims::filled(step.shape.size(), 0)};
        continue;
      }
      pass.at[k] = operand.placement;
      pass.arrays[k] = kind == Slot::Kind::positions ? nullptr : &array_in(operand.slot);
      if (kind == Slot::Kind::output) pass.at[k].strides = placement_of(*pass.arrays[k]).strides;
      if (pass.arrays[k] != nullptr) pass.at[k].offset += address_of(*pass.arrays[k]);
    }
    return pass;
  }

  void run(Pass& pass, const Program& refold) {
    simplify(pass);
    Pass next(refold, {}, {});
    std::array<std::optional<Array>, max_reductions> partial;
    const auto split = [&](i64 splits) {
      if (splits > 1) divert_reductions(pass, splits, next, partial);
    };
    device_.backend() == Backend::cpu ? run_on_cpu(pass, split) : run_on_gpu(pass, device_, split);
    if (pass.splits > 1) run(next, refold);
  }

  /// Points a pass's reductions at new arrays, and sets up the pass that folds those.
  void divert_reductions(Pass& pass, i64 splits, Pass& next,
                         std::span<std::optional<Array>> partial) const {
    const Dims kept = pass.axes(false);
    next.shape = permuted(pass.shape, kept);
    const i64 results = product(next.shape);
    next.shape.push_back(splits);
    // The next pass's innermost axis should be a long one.
    const bool splits_inside = results < 32;
    pass.splits = splits;
    pass.split_stride = splits_inside ? 1 : results;

    const int count = next.program.inputs();
    for (int i = 0; i < count; ++i) {
      const int k = pass.program.operands() - count + i;
      next.arrays[count + i] = pass.arrays[k];
      next.at[count + i] = {pass.at[k].offset, permuted(pass.at[k].strides, kept)};
      next.at[count + i].strides.push_back(0);

      partial[i] = fresh({results * splits}, pass.program.operand_types[k]);
      pass.arrays[k] = next.arrays[i] = &*partial[i];
      pass.at[k].offset = address_of(*partial[i]);
      i64 stride = pass.size(k) * (splits_inside ? splits : 1);
      for (const i64 axis : kept)
        pass.at[k].strides[axis] = std::exchange(stride, stride * pass.shape[axis]);
      next.at[i] = {pass.at[k].offset, permuted(pass.at[k].strides, kept)};
      next.at[i].strides.push_back(pass.split_stride * pass.size(k));
    }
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

std::vector<Array> Schedule::make_outputs() const {
  std::vector<Array> outputs;
  outputs.reserve(result_kinds_.size());
  for (const auto& [shape, type] : result_kinds_)
    outputs.push_back(empty(shape, type, device_ ? *device_ : default_device()));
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
