// Machine code for runs of simple instructions. A kernel loads from its operands, keeps every
// intermediate value in a register, and gives the bits that the compiled loops would.
#pragma once

#include <memory>
#include <span>

#include "cpu/instruction_set.hpp"
#include "expr/program.hpp"

namespace sennit::expr::host {

/// A place holds the address of the current piece (see blocks.hpp) of an operand or a buffer.
/// Kernels read a table of these.
struct Place {
  i64 address;
  /// The prefetch distance, in bytes.
  i64 ahead;
};

/// How a kernel loads from a place or stores to it.
struct Port {
  i32 place = none;
  /// The offset from the place's address, in bytes.
  i32 offset = 0;
  /// Whether one value is broadcast to all the elements. Otherwise the values are contiguous.
  bool repeats = false;
  /// Whether loads prefetch, and aligned stores are streaming (non-temporal) ones.
  bool is_far = false;
};

struct Kernel {
  struct Store {
    i32 value;
    Port port;
  };

  /// In this code, a load's `source` is an index into `inputs`.
  std::vector<Instruction> code;
  std::vector<Port> inputs;
  /// The stores run after all the loads of the same elements.
  std::vector<Store> stores;
};

/// A kernel touches exactly `count` elements, and `count` must be positive.
using KernelFunction = void (*)(const Place* places, i64 count);

/// Whether a kernel can contain this operation. `from` is the type of its first argument.
bool can_generate(cpu::InstructionSet set, Op op, DType from, DType to);

struct MachineCode {
  std::vector<KernelFunction> functions;
  std::shared_ptr<void> memory;
};

/// Assembles a function for each kernel, or none at all if the system refuses executable memory.
MachineCode generate(cpu::InstructionSet set, std::span<const Kernel> kernels);

}  // namespace sennit::expr::host
