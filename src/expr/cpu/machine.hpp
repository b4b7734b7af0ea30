// Runs a program on one block of elements at a time, each instruction as one SIMD loop.
#pragma once

#include <optional>

#include "cpu/streamer.hpp"
#include "expr/cpu/routine.hpp"

namespace sennit::expr {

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

/// One for each thread at a time.
class Machine {
 public:
  Machine(const Pass& pass, const BlockLayout& layout);

  /// Computes a block, and writes it to the sinks that are no reductions.
  void run(const Block& block);
  /// An instruction's results in the last block.
  const std::byte* values(int instruction) const {
    return routine_.operations[instruction].result->values;
  }
  /// Writes a block's values, or one part of each, to an operand.
  void store(const Block& block, int operand, const std::byte* values, i64 part_size,
             i64 part_offset = 0);

 private:
  void execute(Operation& operation, const Block& block) const;
  void load(Operation& operation, const Block& block) const;
  void gather_rows(Operation& operation, const Block& block, i64 address) const;
  void produce(const Operation& operation, const Block& block) const;
  bool is_contiguous(const Block& block, int operand, i64 size) const;
  template <class Visitor>
  void for_each_address(const Block& block, int operand, const Visitor& visit) const;

  const Pass& pass_;
  const Program& program_;
  const BlockLayout& layout_;
  Routine& routine_;
  /// For the first few sinks.
  std::array<std::optional<cpu::Streamer>, 4> streamers_;
};

}  // namespace sennit::expr
