// A program as the CPU runs it on one kind of layout: a list of operations on small buffers.
//
// Where code can be generated, each run of simple instructions is one operation, and a program with
// nothing else needs no buffers. Elsewhere every instruction is a compiled loop.
#pragma once

#include <optional>
#include <variant>

#include "cpu/convert.hpp"
#include "expr/cpu/kernel.hpp"
#include "expr/cpu/loops.hpp"
#include "expr/cpu/staging.hpp"

namespace sennit::expr::host {

/// A value's level says how often it changes, and so how often it is computed: once for the pass,
/// once for each row, or for each element.
enum class Level : u8 { pass, row, element };

/// What a routine must know of an operand's layout.
struct Access {
  Level level = Level::pass;
  /// Whether the operand's values at its level are contiguous, so that a kernel needs no copy.
  bool is_adjacent = false;
  /// Whether an input is prefetched, or an output is streamed.
  bool is_far = false;
};

/// Everything that a routine depends on, besides its program.
struct Variant {
  std::array<Access, max_operands> operands;
  /// The instruction set to generate code for. With `other`, only compiled loops are used.
  cpu::InstructionSet generated_set;
  /// Whether a piece (see blocks.hpp) holds several short rows. A per-row value must then be
  /// repeated along its row in a buffer.
  bool joins_rows;
  /// Bit i is the value of `Routine::conditions[i]`. This is empty until those have been computed.
  std::optional<u64> choices{};
};

/// The table of places (see kernel.hpp) has the operands, then the scalars, then the buffers.
inline constexpr i32 scalars_place = max_operands;
inline constexpr i32 first_buffer = max_operands + 1;

/// A source says where an operation finds values, in an operand or a buffer, and at which level
/// they vary. That may be an outer level, whose values need repeating.
struct Source {
  Port port;
  Level level;
};

struct RunKernel {
  KernelFunction function;
};

struct RunLoop {
  Loop loop;
  std::array<i32, 3> args;
  i32 result;
};

struct Convert {
  cpu::Converter converter;
  i32 from;
  i32 result;
};

/// Brings values of another layout or level into a buffer.
struct Fetch {
  Source from;
  // For a gather that has one offset for each row, this says where the offsets are.
  std::optional<Source> row_offset;
  i64 offset_size;
  i64 size;
  const Staging* staging;
  i32 result;
  /// Whether the result's place may point at the values themselves, if they are dense.
  bool may_point;
};

struct Gather {
  Port from;
  i32 offsets;
  i64 offset_size;
  i64 size;
  const Staging* staging;
  i32 result;
  /// Whether the result's place may point at the values themselves, if they are adjacent.
  bool may_point;
};

/// Fills a buffer with an operand's offsets, for Op::position.
struct Iota {
  i32 operand;
  const Staging* staging;
  i32 result;
};

/// Writes a buffer to an output of any layout. A complex output takes one buffer for each part.
struct Store {
  i32 real;
  i32 imag;
  i64 size;
  const Staging* staging;
  i32 operand;
};

using Operation = std::variant<RunKernel, RunLoop, Convert, Fetch, Gather, Iota, Store>;

struct Routine {
  /// A buffer that holds a value for each row.
  struct RowValues {
    i32 place;
    i64 size;
  };

  std::array<std::vector<Operation>, 3> by_level;
  const std::vector<Operation>& at(Level level) const { return by_level[static_cast<int>(level)]; }

  std::vector<RowValues> row_values;
  /// The conditions of selects that are constant over the whole pass. A routine that has any only
  /// computes them. The machine then runs a second routine, specialised on their values.
  std::vector<Port> conditions;
  i32 buffers = 0;
  /// Whether one kernel does all the work on the elements, and so takes rows of any length.
  bool is_direct = false;
  std::shared_ptr<void> machine_code;
};

Routine build_routine(const Program& program, const Variant& variant);

/// Returns the routine from this thread's cache. It is valid until the thread's next call.
const std::shared_ptr<const Routine>& routine_for(const Program& program, const Variant& variant);

}  // namespace sennit::expr::host
