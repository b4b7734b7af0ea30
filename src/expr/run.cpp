// Running a schedule: overlap, temporaries, and each pass's layouts.
#include <algorithm>
#include <bit>
#include <limits>
#include <list>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "expr/schedule.hpp"
#include "sennit/creation.hpp"

namespace sennit {
namespace expr {
namespace {

Array view_of(const Array& base, const Operand& operand, const Dims& shape) {
  Dims strides = operand.placement.strides;
  for (i64& stride : strides) stride /= size_of(operand.type);
  return restride(base, operand.type, shape, strides, operand.placement.offset);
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
    if (!schedule.scatters_) check_outputs();
  }

  void run() {
    for (std::size_t i = 0; i < bindings_.out.size() && !schedule_.scatters_; ++i) {
      const int slot = schedule_.results_[i];
      if (!can_write_directly(slot))
        held_.emplace_back(slot, fresh(bindings_.out[i].shape(), bindings_.out[i].dtype()));
    }
    for (const Step& step : schedule_.steps_) {
      run(step);
      std::erase_if(held_, [&](const auto& entry) {
        const Slot& slot = schedule_.slots_[entry.first];
        return slot.index == none && &schedule_.steps_[slot.last_step] == &step;
      });
    }
    for (const auto& [slot, array] : held_)
      copy(array, bindings_.out[schedule_.slots_[slot].index]);
  }

 private:
  void check_outputs() const {
    for (const Array& out : bindings_.out) {
      check_output("out", out);
      for (const Array* earlier = bindings_.out.data(); earlier != &out; ++earlier) {
        if (may_overlap(*earlier, out)) fail("out: two of the outputs may share memory");
      }
    }
  }

  /// An input may be its own output only where each element is read before it is written.
  bool can_write_directly(int result) {
    const Slot& slot = schedule_.slots_[result];
    const Array& out = bindings_.out[slot.index];
    if (out.device() != device_) return false;
    if (slot.kind == Slot::Kind::temporary &&
        (!out.is_contiguous() || address_of(out) % size_of(out.dtype()) != 0))
      return false;
    bool written = false;
    for (const Step& step : schedule_.steps_) {
      const auto inputs = std::span(step.operands).first(step.program.inputs());
      const bool writes =
          !written && std::ranges::count(step.operands.begin() + std::ssize(inputs),
                                         step.operands.end(), result, &Operand::slot) > 0;
      written = written || writes;
      for (const Operand& input : inputs) {
        if (!written || schedule_.slots_[input.slot].kind > Slot::Kind::parameter) continue;
        const Array view = view_of(array_in(input.slot), input, step.shape);
        if (may_overlap(view, out) && !(writes && same_elements(view, out))) return false;
      }
    }
    return true;
  }

  Array fresh(const Dims& shape, DType type) const {
    return bindings_.workspace != nullptr ? bindings_.workspace->take(shape, type, device_)
                                          : empty(shape, type, device_);
  }

  const Array& array_in(int index) {
    const Slot& slot = schedule_.slots_[index];
    if (slot.kind == Slot::Kind::fixed) return slot.array;
    if (slot.kind == Slot::Kind::parameter) return bindings_.arrays[slot.index];
    for (const auto& [known, array] : held_) {
      if (known == index) return array;
    }
    if (slot.index != none) return bindings_.out[slot.index];
    return held_.emplace_back(index, fresh(slot.shape, slot.type)).second;
  }

  void run(const Step& step) {
    std::array<u64, max_scalars> scalars;
    for (std::size_t i = 0; i < step.scalars.size(); ++i) {
      const int parameter = step.scalars[i].number.parameter;
      scalars[i] = parameter == none ? step.scalar_bits[i]
                                     : bits_of(step.scalars[i], bindings_.numbers[parameter]);
    }
    Pass pass(step.program, std::span(scalars.data(), step.scalars.size()), step.shape);
    for (int k = 0; k < step.program.operands(); ++k) {
      const Operand& operand = step.operands[k];
      const Slot::Kind kind = schedule_.slots_[operand.slot].kind;
      pass.at[k] = operand.placement;
      pass.arrays[k] = kind == Slot::Kind::positions ? nullptr : &array_in(operand.slot);
      if (kind == Slot::Kind::output) pass.at[k].strides = placement_of(*pass.arrays[k]).strides;
      if (pass.arrays[k] != nullptr) pass.at[k].offset += address_of(*pass.arrays[k]);
    }
    if (product(step.shape) > 0) run(pass, step.refold);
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
  std::list<std::pair<int, Array>> held_;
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
      if (slot.kind == Slot::Kind::fixed) visit(view_of(slot.array, operand, step.shape));
    }
  }
}

}  // namespace expr

std::vector<Array> evaluate(const std::vector<Expr>& expressions, const std::vector<Array>& out) {
  const expr::Schedule schedule(expr::goals_for(expressions, out));
  std::vector<Array> results = out.empty() ? schedule.make_outputs() : out;
  schedule.run({.out = results});
  return results;
}

Array copy(const Expr& src, const Output& out) { return evaluate({src}, {out})[0]; }

Expr::operator Array() const { return evaluate({*this})[0]; }

}  // namespace sennit
