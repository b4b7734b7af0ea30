// Runs a program on one block of elements at a time, each instruction as one SIMD loop.
#pragma once

#include <optional>

#include "cpu/convert.hpp"
#include "cpu/streamer.hpp"
#include "expr/cpu/loops.hpp"
#include "expr/program.hpp"

namespace sennit::expr {

/// Small enough that a block's values stay in the nearest cache, and that the processor overlaps
/// one block's loads with the last one's stores.
inline constexpr i64 block_capacity = 256;

/// A number of bytes for each operand.
using Offsets = std::array<i64, max_operands>;

/// Rows of columns, at an address in each operand.
struct Block {
  Offsets at;
  i64 rows;
  i64 columns;

  i64 size() const { return rows * columns; }
};

/// How all of a pass's blocks lie.
struct BlockLayout {
  Offsets row_strides{};
  Offsets column_strides{};
  /// From a block to one that will be needed soon, in a pass that is too large for the caches.
  Offsets ahead{};
  bool streaming = false;
};

/// Room for one value of each element in a block.
struct alignas(cpu::cache_line) Register {
  std::byte bytes[block_capacity * 8];
};

/// One for each thread at a time.
class Machine {
 public:
  Machine(const Pass& pass, const BlockLayout& layout);

  /// Computes a block, and writes it to the sinks that are no reductions.
  void run(const Block& block);
  /// An instruction's results in the last block.
  const std::byte* values(int instruction) const { return state_.operations[instruction].values; }
  /// Writes a block's values, or one part of each, to an operand.
  void store(const Block& block, int operand, const std::byte* values, i64 part_size,
             i64 part_offset = 0);

 private:
  struct Operation {
    /// Its own register, or an operand's memory.
    const std::byte* values = nullptr;
    std::byte* buffer = nullptr;
    Loop loop = nullptr;
    std::optional<cpu::Converter> convert;
    /// Whether it is the same for every element of the pass, and so is computed once.
    bool uniform = false;
    /// Whether an operand must be copied even when it is contiguous.
    bool copies = false;
    /// The block that a load's register holds: its address, rows and columns.
    std::array<i64, 3> held{};
    int last_use = 0;
  };

  /// Kept from pass to pass, so that a pass allocates nothing.
  struct State {
    std::vector<Operation> operations;
    std::vector<Register> registers;
    std::vector<int> varying;
  };

  static State& thread_state();
  void assign_registers();
  void execute(int index, const Block& block);
  void load(const Instruction& instruction, Operation& operation, const Block& block) const;
  void scatter(const Block& block, int operand, const Sink& sink) const;
  bool is_contiguous(const Block& block, int operand, i64 size) const;
  template <class Visitor>
  void for_each_address(const Block& block, int operand, const Visitor& visit) const;

  const Pass& pass_;
  const Program& program_;
  const BlockLayout& layout_;
  State& state_;
  /// For the first few sinks.
  std::array<std::optional<cpu::Streamer>, 4> streamers_;
};

}  // namespace sennit::expr
