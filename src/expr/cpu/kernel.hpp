// Machine code for runs of simple instructions. A kernel loads from its operands, keeps every
// intermediate value in a register, and gives the bits that the compiled loops would.
#pragma once

#include <memory>
#include <span>

#include "cpu/instruction_set.hpp"
#include "expr/program.hpp"

namespace sennit::expr::host {

/// Where the current piece of an operand or a buffer is. Generated code reads a table of these.
struct Place {
  i64 address;
  /// From an element to the one that is prefetched with it, in bytes.
  i64 ahead;
};

/// A way into a place.
struct Port {
  i32 place = none;
  /// In bytes.
  i32 offset = 0;
  /// Whether one value there serves for all the elements. Otherwise they are adjacent.
  bool repeats = false;
  /// Whether loads through it prefetch, and stores go around the caches where they are aligned.
  bool is_far = false;
};

struct Kernel {
  struct Store {
    i32 value;
    Port port;
  };

  /// The source of a load is one of the `inputs`.
  std::vector<Instruction> code;
  std::vector<Port> inputs;
  /// They follow all the loads of the same elements.
  std::vector<Store> stores;
};

/// It touches exactly `count` elements, of which there must be some.
using KernelFunction = void (*)(const Place* places, i64 count);

/// `from` is the type of the first argument.
bool can_generate(cpu::InstructionSet set, Op op, DType from, DType to);

struct MachineCode {
  std::vector<KernelFunction> functions;
  std::shared_ptr<void> memory;
};

/// It has no functions if the system refuses executable memory.
MachineCode generate(cpu::InstructionSet set, std::span<const Kernel> kernels);

}  // namespace sennit::expr::host
