// Expressions as a list of passes, made once and run any number of times.
#pragma once

#include <deque>

#include "expr/graph.hpp"

namespace sennit::expr {

namespace host {
class SmallPass;
}

/// An expression, and the shape and type of the array that it is written to.
struct Goal {
  Expr value;
  Dims shape;
  DType type;
};

/// An array that a run reads or writes.
struct Slot {
  enum class Kind : u8 { fixed, block, parameter, output, temporary, positions };

  Kind kind;
  /// This is the index of the block, the parameter or the output. A temporary that has an index is
  /// computed straight into that output.
  int index = none;
  /// The array itself, if the kind is `fixed`.
  Array array{};
  DType type{};
  Dims shape{};
  /// These are the step that writes the slot, and the last step that uses it.
  int first_step = 0;
  int last_step = 0;
};

/// Says when a fallback stage can be skipped. See Stage::primary.
struct Guard {
  /// The slot of the primary result, or `none` for work that always runs.
  int slot = none;
  double least = 0;
};

/// A view of a slot, with its offset from the slot's first element.
struct Operand {
  int slot;
  DType type;
  Dims shape;
  Placement placement;
  /// See Node::reach. The range is empty unless the operand is gathered from.
  Range reach{};
};

struct ScalarSource {
  Number number;
  u16 part;
};

// One entry of a schedule: either a fused pass or a call.
struct Step {
  Program program;
  /// This program combines the partial results, if a back end splits the reductions.
  Program refold;
  Dims shape;
  /// The operands are broadcast to the shape. Outputs get their real strides only in a run.
  std::vector<Operand> operands;
  std::vector<ScalarSource> scalars;
  /// The bits of each scalar. A run replaces those of the parameters.
  std::vector<u64> scalar_bits;
  Guard guard;
  /// A call has this function in place of code, and its operands keep their own shapes.
  ArrayFunction function;
  bool checks_values = false;
  /// This is set if the step was prepared ahead for the CPU. It needs contiguous outputs.
  std::shared_ptr<const host::SmallPass> small;
};

/// One pass that does the work of several steps, by keeping each row on chip between them.
struct RowChain {
  Range steps;
  Step whole;
  /// This is the pass's shape, with length 1 on the reduced axes, which run along the rows.
  Dims kept;
};

/// Keeps a run's temporaries for the next, which then allocates nothing.
class Workspace {
 public:
  const Array& take(const Dims& shape, DType type, const Device& device);
  void rewind() { used_ = 0; }

 private:
  std::deque<Array> arrays_;
  std::size_t used_ = 0;
};

// The arguments and outputs of one run of a schedule.
struct Bindings {
  /// Each array must have the layout of its parameter's example.
  std::span<const Array> arrays{};
  std::span<const Scalar> numbers{};
  /// See Schedule::release_blocks.
  std::span<const Array> blocks{};
  /// There is one output for each goal, with the goal's shape and type.
  std::span<const Array> out{};
  Workspace* workspace = nullptr;
  /// Whether the outputs come straight from `make_outputs`, and so overlap nothing.
  bool outputs_are_new = false;
};

class Schedule {
 public:
  explicit Schedule(std::vector<Goal> goals);

  void run(const Bindings& bindings) const;
  /// Allocates an array for each goal, on the operands' device.
  std::vector<Array> make_outputs() const;
  /// Whether a run takes only a few microseconds, all on the calling thread.
  bool is_brief() const { return is_brief_; }
  /// Allocates the array for just one of the goals.
  Array make_output(std::size_t goal) const;
  /// Calls `visit` for each input that is an actual array rather than a parameter.
  void for_each_fixed(FunctionRef<void(const Array&)> visit) const;
  /// Lets go of those inputs. `blocks` has a view of the start of each one's storage, and each run
  /// must then be given a list like it.
  void release_blocks(std::span<const Array> blocks);

 private:
  friend class Run;

  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  /// The chains are in step order. A run uses one in place of its steps if the layouts suit it.
  std::vector<RowChain> chains_;
  /// The slot of each goal.
  std::vector<int> results_;
  std::vector<std::pair<Dims, DType>> result_kinds_;
  std::optional<Device> device_;
  bool is_brief_ = false;
};

/// Makes a goal of each expression, with the shape and type of its `out` if those are given.
std::vector<Goal> goals_for(const std::vector<Expr>& expressions, std::span<const Array> out);

u64 bits_of(const ScalarSource& source, const Scalar& value);

}  // namespace sennit::expr
