// Expressions as a list of passes, made once and run any number of times.
#pragma once

#include <deque>

#include "expr/graph.hpp"

namespace sennit::expr {

namespace host {
class SmallPass;
}

/// An expression, and the kind of array that it is written to.
struct Goal {
  Expr value;
  Dims shape;
  DType type;
};

/// An array that a run reads or writes.
struct Slot {
  enum class Kind : u8 { fixed, parameter, output, temporary, positions };

  Kind kind;
  /// Which parameter or output. A temporary with one is that output's whole result.
  int index = none;
  /// Only for the fixed kind.
  Array array{};
  DType type{};
  Dims shape{};
  /// The step that writes it, and the last that uses it.
  int first_step = 0;
  int last_step = 0;
};

/// When a fallback can be skipped: see Stage::primary.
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
  /// See Node. It is empty unless the operand is gathered from.
  Range reach{};
};

struct ScalarSource {
  Number number;
  u16 part;
};

struct Step {
  Program program;
  /// Folds the partial results of the program's reductions.
  Program refold;
  Dims shape;
  /// Broadcast to the shape, but for outputs, whose strides are known only to a run.
  std::vector<Operand> operands;
  std::vector<ScalarSource> scalars;
  /// The bits of those that are no parameters.
  std::vector<u64> scalar_bits;
  Guard guard;
  /// A call has this in place of code, and its operands keep their own shapes.
  ArrayFunction function;
  bool checks_values = false;
  /// Set if the step is ready to run on the CPU, for outputs that are contiguous.
  std::shared_ptr<const host::SmallPass> small;
};

/// One pass that does the work of several steps, by keeping each row on chip between them.
struct RowChain {
  Range steps;
  Step whole;
  /// The pass's shape, with length 1 along the rows.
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

struct Bindings {
  /// Laid out as the parameters' examples were.
  std::span<const Array> arrays{};
  std::span<const Scalar> numbers{};
  /// One for each goal, of its shape and type.
  std::span<const Array> out{};
  Workspace* workspace = nullptr;
  /// The outputs come straight from `make_outputs`, so they overlap nothing.
  bool outputs_are_new = false;
};

class Schedule {
 public:
  explicit Schedule(std::vector<Goal> goals);

  void run(const Bindings& bindings) const;
  /// New arrays for the goals, on their operands' device.
  std::vector<Array> make_outputs() const;
  /// Whether a run is a few microseconds' work for this thread alone.
  bool is_brief() const { return is_brief_; }
  /// The same as `make_outputs`, for one of the goals.
  Array make_output(std::size_t goal) const;
  /// Calls `visit` for each operand that is an actual array.
  void for_each_fixed(FunctionRef<void(const Array&)> visit) const;

 private:
  friend class Run;

  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  /// In order. A run takes one in place of its steps if the layouts suit it.
  std::vector<RowChain> chains_;
  /// The slot of each goal.
  std::vector<int> results_;
  std::vector<std::pair<Dims, DType>> result_kinds_;
  std::optional<Device> device_;
  bool is_brief_ = false;
};

/// For `out` if it is given, and otherwise for arrays like the expressions.
std::vector<Goal> goals_for(const std::vector<Expr>& expressions, std::span<const Array> out);

u64 bits_of(const ScalarSource& source, const Scalar& value);

}  // namespace sennit::expr
