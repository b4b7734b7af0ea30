#include "expr/cpu/small_pass.hpp"

#include "core/settings.hpp"
#include "cpu/addresses.hpp"
#include "expr/cpu/machine.hpp"
#include "expr/cpu/run.hpp"
#include "expr/pass.hpp"

namespace sennit::expr::host {

std::shared_ptr<const SmallPass> SmallPass::prepare(Pass pass) {
  const i64 elements = product(pass.shape);
  if (elements == 0 || elements >= cpu::limits().task_bytes) return nullptr;
  simplify(pass);
  if (pass.shape.size() > 2 || work_of(pass) >= 2 * cpu::limits().task_bytes) return nullptr;
  if (pass.reduces()) {
    i64 bytes_per_element = 0;
    for (int k = pass.program.operands() - 1; pass.program.is_reduction(k); --k)
      bytes_per_element += pass.size(k);
    if (pass.shape.size() > 1 || !pass.is_reduced(0) || elements > most_terms(bytes_per_element))
      return nullptr;
  }
  return std::make_shared<SmallPass>(pass, choose_row_axis(pass));
}

SmallPass::SmallPass(const Pass& pass, int row_axis)
    : layout_(pass, row_axis, pass.shape.back()),
      block_{{row_axis == none ? 1 : pass.shape[row_axis], pass.shape.back()}, origins_of(pass)} {
  const Program& program = pass.program;
  for (int k = program.inputs(); k < program.operands(); ++k) {
    if (!program.is_reduction(k)) continue;
    layout_.divert(k, pass.size(k));
    folds_.push_back(folds_for(program.sink_of(k).fold, program.operand_types[k]));
  }
  routine_ = routine_for(program, layout_.variant);
}

void SmallPass::run(const Program& program, std::span<const u64> scalars,
                    const Offsets& arrays) const {
  const int operands = program.operands();
  if (logging())
    log("cpu: {} instructions over ({}, {}), as a small pass", program.code.size(), block_.rows,
        block_.columns);
  const int first_fold = operands - static_cast<int>(folds_.size());
  Block block;
  static_cast<Extents&>(block) = block_;
  for (int k = 0; k < first_fold; ++k) block.at[k] = arrays[k] + block_.at[k];
  i64 terms = folds_.empty() ? 0 : cpu::address_of(accumulator_memory());
  for (int k = first_fold; k < operands; ++k) {
    block.at[k] = terms;
    terms += round_up(layout_.row_strides[k], cpu::cache_line);
  }
  const cpu::ExactFloats exact;
  Machine(program, scalars, block.at, layout_, routine_.get()).run(block);
  for (int k = first_fold; k < operands; ++k)
    folds_[k - first_fold].fold_rows(cpu::at_address(block.at[k]), 1, block.columns,
                                     cpu::at_address(arrays[k] + block_.at[k]));
}

}  // namespace sennit::expr::host
