// One pass over memory, as the back ends get it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "core/storage.hpp"
#include "expr/ops.hpp"

namespace sennit::expr {

// A kernel's arguments hold no more, and longer programs compile slowly.
inline constexpr int max_operands = 24;
inline constexpr int max_scalars = 64;
inline constexpr int max_instructions = 320;
inline constexpr int max_reductions = 8;

inline constexpr i32 none = -1;

/// Each gives one value of a real type. Complex maths has been written out in parts.
struct Instruction {
  Op op;
  DType type;
  /// 1 for the imaginary part of a complex operand.
  u16 part = 0;
  /// The operand or the scalar that it reads.
  i32 source = none;
  /// Earlier instructions.
  std::array<i32, 3> args{none, none, none};

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the zero of a defaulted comparison
  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

enum class Action : u8 {
  store,
  /// Stores a value that is the same all along its row, once.
  store_for_row,
  reduce,
};

/// Where a value goes.
struct Sink {
  i32 value = none;
  i32 imag = none;
  Action action = Action::store;
  /// For a reduction: add, multiply, minimum or maximum.
  Op fold = Op::add;
  u16 unused = 0;
};

struct Program {
  std::vector<Instruction> code;
  /// Each has an operand of its own. They follow the inputs.
  std::vector<Sink> sinks;
  std::vector<DType> operand_types;
  int scalars = 0;

  int operands() const { return static_cast<int>(operand_types.size()); }
  int inputs() const { return operands() - static_cast<int>(sinks.size()); }
  const Sink& sink_of(int operand) const { return sinks[operand - inputs()]; }
  bool is_reduction(int operand) const {
    return operand >= inputs() && sink_of(operand).action == Action::reduce;
  }
};

/// What a pass over one tile of a larger job on the CPU cannot tell from its own size.
struct TileHints {
  /// From each input to the part of it that is worth prefetching, in bytes, or 0. Without these,
  /// the pass prefetches as any other.
  std::optional<std::array<i64, max_operands>> ahead;
  /// Whether each output should go around the caches.
  std::array<bool, max_operands> streams{};
};

/// A program with its operands. After `simplify`, every layout has the same axes.
struct Pass {
  Pass(const Program& of, std::span<const u64> scalar_bits, const Dims& domain)
      : program(of), scalars(scalar_bits), shape(domain) {}

  const Program& program;
  /// Each one's bits.
  std::span<const u64> scalars;
  Dims shape;
  /// Null for positions.
  std::array<const Array*, max_operands> arrays;
  /// Offsets are addresses in the storage's space. A reduction's stride is 0 on the axes it folds.
  std::array<Placement, max_operands> at;

  const TileHints* tile = nullptr;

  /// Set by the back end: the parts into which each reduction is cut, to be folded by another pass.
  i64 splits = 1;
  /// From one part's results to the next one's, in elements.
  i64 split_stride = 0;

  i64 size(int operand) const { return size_of(program.operand_types[operand]); }
  bool reduces() const { return program.is_reduction(program.operands() - 1); }
  bool is_reduced(int axis) const {
    return reduces() && at[program.operands() - 1].strides[axis] == 0;
  }

  /// The reduced axes or the others, innermost first.
  Dims axes(bool reduced) const {
    Dims chosen;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (is_reduced(axis) == reduced) chosen.push_back(axis);
    }
    return chosen;
  }

  /// Of an operand's elements, without their repeats.
  i64 distinct_bytes(int operand) const;
  /// The axis along which an input is contiguous, if it is loaded across that; otherwise -1.
  int transposed_axis(int operand) const;
};

/// A back end calls this with its number of splits, before it reads where reductions go.
using Split = FunctionRef<void(i64)>;

void run_on_cpu(Pass& pass, Split split);
void run_on_gpu(Pass& pass, const Device& device, Split split);
/// For a program with row folds, whose last sink is a reduction without memory that marks the rows'
/// axes. Returns false, and does nothing, if the layout does not suit keeping rows on chip.
bool run_rows_on_gpu(const Pass& pass, const Device& device);

/// The bits of the value that a fold leaves any other unchanged with.
u64 identity_of(Op fold, DType type);

}  // namespace sennit::expr
