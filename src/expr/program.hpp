// The description of one pass over memory that the back ends are given: a program and its operands.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "core/storage.hpp"
#include "expr/ops.hpp"

namespace sennit::expr {

// These limit the size of one pass. A kernel's arguments have no room for more operands or scalars,
// and longer programs compile slowly.
inline constexpr int max_operands = 24;
inline constexpr int max_scalars = 64;
inline constexpr int max_instructions = 320;
inline constexpr int max_reductions = 8;

inline constexpr i32 none = -1;

/// An instruction gives one value of a real type. Complex maths has already been written out as
/// operations on real and imaginary parts.
struct Instruction {
  Op op;
  DType type;
  /// This is 1 if the instruction reads the imaginary part of a complex operand. For a `row_fold`,
  /// it holds the reducing operation instead.
  u16 part = 0;
  /// This is the index of the operand or the scalar that the instruction reads, if it reads one.
  i32 source = none;
  /// The arguments are the indices of earlier instructions. Unused ones are `none`.
  std::array<i32, 3> args{none, none, none};

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the zero of a defaulted comparison
  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

enum class Action : u8 {
  store,
  /// Stores one value for each row, in a program that keeps its rows on chip.
  store_for_row,
  reduce,
};

/// A sink stores or reduces an instruction's value into an output. `imag` is the instruction for
/// the imaginary part, if the output is complex.
struct Sink {
  i32 value = none;
  i32 imag = none;
  Action action = Action::store;
  /// A reduction combines its terms with this operation: add, multiply, minimum or maximum.
  Op fold = Op::add;
  u16 unused = 0;
};

struct Program {
  std::vector<Instruction> code;
  /// Each sink writes an operand of its own. Those operands follow the inputs, in the same order.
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

/// On the CPU, a pass may cover just one tile of a larger job. Its own size then says nothing about
/// what will stay in the cache, so these hints tell it when to prefetch and to stream.
struct TileHints {
  /// These are the inputs' prefetch distances in bytes, with 0 for no prefetching. If they are
  /// absent, the pass chooses its own.
  std::optional<std::array<i64, max_operands>> ahead;
  /// Whether each output is written with streaming stores, which bypass the caches.
  std::array<bool, max_operands> streams{};
};

/// A program with its operands. After `simplify`, every layout has the same axes.
struct Pass {
  Pass(const Program& of, std::span<const u64> scalar_bits, const Dims& domain)
      : program(of), scalars(scalar_bits), shape(domain) {}

  const Program& program;
  /// Each of the program's scalars is passed as its bits, in the low end of a 64-bit word.
  std::span<const u64> scalars;
  Dims shape;
  /// Each operand has an array here, or null if it has no memory, as for `Op::position`.
  std::array<const Array*, max_operands> arrays;
  /// Each operand's layout has an offset that is an address in its storage's space. A reduction's
  /// output has stride 0 on the axes that it folds.
  std::array<Placement, max_operands> at;

  const TileHints* tile = nullptr;

  /// The back end may cut each reduction into this many parts, whose results a second pass folds.
  i64 splits = 1;
  /// This is the distance from one part's results to the next part's, in elements.
  i64 split_stride = 0;

  i64 size(int operand) const { return size_of(program.operand_types[operand]); }
  bool reduces() const { return program.is_reduction(program.operands() - 1); }
  bool is_reduced(int axis) const {
    return reduces() && at[program.operands() - 1].strides[axis] == 0;
  }

  /// Returns either the reduced axes or the others, innermost first.
  Dims axes(bool reduced) const {
    Dims chosen;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (is_reduced(axis) == reduced) chosen.push_back(axis);
    }
    return chosen;
  }

  /// Returns the bytes that an operand's elements take, counting a broadcast element only once.
  i64 distinct_bytes(int operand) const;
  /// If an input is contiguous along an outer axis, and strided along the innermost, returns that
  /// outer axis, so that the input can be transposed in tiles. Returns `none` if that would not
  /// pay.
  int transposed_axis(int operand) const;
};

/// A back end calls this with the number of parts that it cuts the reductions into. The call may
/// redirect their outputs to partial results, so it must come before those operands are read.
using Split = FunctionRef<void(i64)>;

void run_on_cpu(Pass& pass, Split split);
void run_on_gpu(Pass& pass, const Device& device, Split split);
/// Runs a program with row folds as one kernel. Its last sink must be a dummy reduction, without
/// memory, whose strides mark the axes along the rows. Returns false, and does nothing, if the
/// layout does not suit keeping rows on chip.
bool run_rows_on_gpu(const Pass& pass, const Device& device);

/// Returns the bits of the fold's identity, such as 0 for a sum and 1 for a product.
u64 identity_of(Op fold, DType type);

}  // namespace sennit::expr
