#include "expr/cpu/seams.hpp"

#include <algorithm>

#include "expr/cpu/affine.hpp"
#include "expr/cpu/run.hpp"
#include "expr/pass.hpp"

namespace sennit::expr::host {
namespace {

Pass simplified_part(const Pass& whole, const Box& box) {
  Pass part = part_of(whole, box);
  simplify(part);
  return part;
}

/// The pass as it runs within the box of its affine values. Decided selects and the index
/// arithmetic are gone, and each gather at affine offsets is a load.
class InteriorPass {
 public:
  InteriorPass(const Pass& whole, const AffineValues& affine)
      : whole_(whole), affine_(affine), new_numbers_(whole.program.code.size(), none) {
    program_.scalars = whole.program.scalars;
    program_.sinks = whole.program.sinks;
    for (Sink& sink : program_.sinks) {
      sink.value = rewrite(sink.value);
      sink.imag = rewrite(sink.imag);
    }
    for (int k = whole.program.inputs(); k < whole.program.operands(); ++k)
      add_operand({k, whole.at[k], Op::load});
  }

  /// Loads at different offsets need operands of their own, which may be too many.
  bool is_usable() const { return has_new_loads_ && program_.operands() <= max_operands; }

  Pass pass() const {
    Pass pass(program_, whole_.scalars, whole_.shape);
    for (int k = 0; k < program_.operands(); ++k) {
      pass.arrays[k] = whole_.arrays[operands_[k].source];
      pass.at[k] = operands_[k].placement;
    }
    return simplified_part(pass, affine_.box());
  }

 private:
  struct Operand {
    /// The operand of the whole pass whose memory this one uses.
    i32 source;
    Placement placement;
    /// A load never shares a gather's operand, since a transposed one is replaced by a copy.
    Op op;
  };

  i32 rewrite(i32 index) {
    if (index == none) return none;
    if (new_numbers_[index] != none) return new_numbers_[index];
    Instruction instruction = whole_.program.code[index];
    if (const std::optional<i32> side = affine_.chosen_side(instruction))
      return new_numbers_[index] = rewrite(*side);
    if (uses_operand(instruction.op)) redirect(instruction);
    for (i32& arg : instruction.args) arg = rewrite(arg);
    program_.code.push_back(instruction);
    return new_numbers_[index] = std::ssize(program_.code) - 1;
  }

  void redirect(Instruction& read) {
    Placement placement = whole_.at[read.source];
    if (read.op == Op::gather && affine_[read.args[0]]) {
      const Placement& offsets = *affine_[std::exchange(read.args[0], none)];
      placement.offset += offsets.offset;
      for (int axis = 0; axis < placement.strides.size(); ++axis)
        placement.strides[axis] += offsets.strides[axis];
      read.op = Op::load;
      has_new_loads_ = true;
    }
    const auto known = std::ranges::find_if(operands_, [&](const Operand& each) {
      return each.source == read.source && each.op == read.op &&
             each.placement.offset == placement.offset &&
             each.placement.strides == placement.strides;
    });
    const i32 source = std::exchange(read.source, known - operands_.begin());
    if (known == operands_.end()) add_operand({source, placement, read.op});
  }

  void add_operand(const Operand& operand) {
    operands_.push_back(operand);
    program_.operand_types.push_back(whole_.program.operand_types[operand.source]);
  }

  const Pass& whole_;
  const AffineValues& affine_;
  /// Each instruction's index in the new program, or `none` if it has not been needed.
  std::vector<i32> new_numbers_;
  Program program_;
  std::vector<Operand> operands_;
  bool has_new_loads_ = false;
};

}  // namespace

bool can_gain_from_seams(const Dims& shape) {
  return product(shape) >= least_rewritten_elements() && !shape.empty() &&
         shape.back() * 7 / 8 >= least_single_gapped_row;
}

void split_at_seams(const Pass& pass, FunctionRef<void(const Pass&)> run) {
  if (pass.tile != nullptr || product(pass.shape) < least_rewritten_elements() ||
      std::ranges::count(pass.program.code, Op::gather, &Instruction::op) == 0)
    return run(pass);
  const AffineValues affine(pass);
  const InteriorPass interior(pass, affine);
  if (!interior.is_usable()) return run(pass);
  run(interior.pass());

  // The rest is two slabs for each axis, which may have seams of their own. The box holds the
  // centre, so a slab is at most half of the pass.
  Box slab;
  for (const i64 length : pass.shape) slab.push_back({0, length});
  for (int axis = 0; axis < pass.shape.size(); ++axis) {
    const Range inside = affine.box()[axis];
    for (const Range side : {Range{0, inside.begin}, Range{inside.end, pass.shape[axis]}}) {
      slab[axis] = side;
      if (side.size() > 0) split_at_seams(simplified_part(pass, slab), run);
    }
    slab[axis] = inside;
  }
}

}  // namespace sennit::expr::host
