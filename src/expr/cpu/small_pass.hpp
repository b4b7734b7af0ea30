// A pass on the CPU that is small enough to run as one block on one thread. Working out how to run
// such a pass takes longer than running it, so a schedule does that once.
#pragma once

#include "expr/cpu/blocks.hpp"
#include "expr/cpu/folds.hpp"

namespace sennit::expr::host {

class SmallPass {
 public:
  /// The pass's offsets must be relative to each operand's array. Returns null if the pass is not
  /// small and simple enough.
  static std::shared_ptr<const SmallPass> prepare(Pass pass);

  /// `arrays` are the addresses of the operands' arrays.
  void run(const Program& program, std::span<const u64> scalars, const Offsets& arrays) const;

  /// Call `prepare` instead. The pass must already be simplified.
  SmallPass(const Pass& pass, int row_axis);

 private:
  BlockLayout layout_;
  Block block_;
  std::shared_ptr<const Routine> routine_;
  /// The loops for the reductions, which are the last operands. Each reduces to one value.
  std::vector<Folds> folds_;
};

}  // namespace sennit::expr::host
