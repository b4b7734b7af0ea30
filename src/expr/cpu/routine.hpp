// A program as the CPU runs it: a loop, arguments and a register for each instruction.
#pragma once

#include <optional>

#include "cpu/convert.hpp"
#include "cpu/host.hpp"
#include "expr/cpu/loops.hpp"
#include "expr/program.hpp"

namespace sennit::expr {

/// Small enough that a block's values stay in the nearest cache, and that the processor overlaps
/// one block's loads with the last one's stores.
inline constexpr i64 block_capacity = 256;

/// Room for one value of each element in a block.
struct alignas(cpu::cache_line) Register {
  std::byte bytes[block_capacity * 8];
};

struct Operation {
  /// Its own register, or an operand's memory.
  const std::byte* values = nullptr;
  std::byte* buffer = nullptr;
  Loop loop = nullptr;
  /// An argument that the loop lacks repeats the first.
  std::array<Operation*, 3> args{};
  const Instruction* instruction = nullptr;
  i64 size = 0;
  std::optional<cpu::Converter> convert;
  /// Whether it is the same for every element of the pass, and so is computed once.
  bool uniform = false;
  /// Whether an operand must be copied even when it is contiguous.
  bool copies = false;
  /// Whether its loop does the work of one of its arguments too.
  bool paired = false;
  /// The block that a load's register holds: its address, rows and columns.
  std::array<i64, 3> held{};
  /// Itself, or the side that a uniform condition selects.
  Operation* result = nullptr;
  int uses = 0;
};

/// Kept from pass to pass, so that a pass allocates nothing.
class Routine {
 public:
  /// Readies the uniform operations.
  void decode(const Pass& pass);
  /// Readies the rest, once the uniform ones have run.
  void complete(const Program& program);

  /// One for each instruction.
  std::vector<Operation> operations;
  /// Those to run for each block.
  std::vector<Operation*> varying;

 private:
  void skip_uniform_choices();
  void count_uses(const Program& program);
  void assign_registers();

  std::vector<Register> registers_;
  std::size_t used_registers_ = 0;
};

}  // namespace sennit::expr
