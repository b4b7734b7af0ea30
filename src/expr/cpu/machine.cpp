#include "expr/cpu/machine.hpp"

#include <algorithm>
#include <cstring>

#include "copy/cpu/cursor.hpp"
#include "copy/cpu/kernels.hpp"

namespace sennit::expr {
namespace {

using cpu::at_address;

struct Steps {
  i64 row;
  i64 column;
};

/// Along whichever side of the block is longer.
void copy_block(const Block& block, i64 size, const std::byte* from, Steps from_steps,
                std::byte* to, Steps to_steps) {
  const auto copy_strided = copying::kernels_for(size).copy_strided;
  if (block.columns < 8 && block.rows > block.columns) {
    for (i64 i = 0; i < block.columns; ++i)
      copy_strided(from + i * from_steps.column, from_steps.row, to + i * to_steps.column,
                   to_steps.row, block.rows);
    return;
  }
  for (i64 i = 0; i < block.rows; ++i, from += from_steps.row, to += to_steps.row) {
    if (from_steps.column == size && to_steps.column == size) {
      std::memcpy(to, from, static_cast<std::size_t>(block.columns * size));
    } else {
      copy_strided(from, from_steps.column, to, to_steps.column, block.columns);
    }
  }
}

Routine& thread_routine() {
  thread_local Routine routine;
  return routine;
}

}  // namespace

bool Machine::is_contiguous(const Block& block, int operand, i64 size) const {
  return layout_.column_strides[operand] == size &&
         (block.rows == 1 || layout_.row_strides[operand] == block.columns * size);
}

template <class Visitor>
void Machine::for_each_address(const Block& block, int operand, const Visitor& visit) const {
  const i64 step = layout_.column_strides[operand];
  for (i64 row = 0; row < block.rows; ++row) {
    const i64 first = block.at[operand] + row * layout_.row_strides[operand];
    for (i64 column = 0; column < block.columns; ++column)
      visit(row * block.columns + column, first + column * step);
  }
}

void Machine::gather_rows(Operation& operation, const Block& block, i64 address) const {
  operation.values = operation.buffer;
  // A broadcast operand often gives the same block again.
  const std::array wanted{address, block.rows, block.columns};
  if (std::exchange(operation.held, wanted) == wanted) return;
  const int k = operation.instruction->source;
  copy_block(block, operation.size, at_address(address),
             {layout_.row_strides[k], layout_.column_strides[k]}, operation.buffer,
             {block.columns * operation.size, operation.size});
}

[[gnu::always_inline]] inline void Machine::load(Operation& operation, const Block& block) const {
  const int k = operation.instruction->source;
  const int part = operation.instruction->part;
  const i64 address = block.at[k] + part * operation.size;
  if (layout_.ahead[k] != 0 && part == 0)
    cpu::prefetch(address + layout_.ahead[k], block.size() * layout_.column_strides[k]);
  if (!operation.copies && block.size() % loop_step == 0 && (address & (operation.size - 1)) == 0 &&
      is_contiguous(block, k, operation.size)) {
    operation.values = at_address(address);
  } else {
    gather_rows(operation, block, address);
  }
}

// Inlined, since choosing what to do can take as long as a block's arithmetic.
[[gnu::always_inline]] inline void Machine::execute(Operation& operation,
                                                    const Block& block) const {
  const auto& [a, b, c] = operation.args;
  if (operation.loop != nullptr) {
    operation.loop(a->values, b->values, c->values, operation.buffer,
                   (block.size() + loop_step - 1) & -loop_step);
  } else if (operation.instruction->op == Op::load) {
    load(operation, block);
  } else if (operation.convert) {
    (*operation.convert)(a->values, operation.buffer, block.size());
  } else {
    produce(operation, block);
  }
}

void Machine::produce(const Operation& operation, const Block& block) const {
  const Instruction& instruction = *operation.instruction;
  const i64 size = operation.size;
  std::byte* const buffer = operation.buffer;
  switch (instruction.op) {
    case Op::scalar: {
      const auto* bits = reinterpret_cast<const std::byte*>(&pass_.scalars[instruction.source]);
      return copying::kernels_for(size).copy_strided(bits, 0, buffer, size, block.size());
    }
    case Op::position:
      return for_each_address(block, instruction.source, [=](i64 i, i64 offset) {
        reinterpret_cast<i64*>(buffer)[i] = offset;
      });
    case Op::gather:
      return visit_size(
          size, [&, places = reinterpret_cast<const i64*>(operation.args[0]->values)](auto fixed) {
            for_each_address(block, instruction.source, [&](i64 i, i64 address) {
              std::memcpy(buffer + i * fixed,
                          at_address(address + places[i] + instruction.part * fixed), fixed);
            });
          });
    default:
      std::memcpy(buffer, operation.args[0]->values, static_cast<std::size_t>(block.size() * size));
  }
}

void Machine::store(const Block& block, int operand, const std::byte* values, i64 part_size,
                    i64 part_offset) {
  std::byte* const out = at_address(block.at[operand] + part_offset);
  const auto sink = static_cast<std::size_t>(operand - program_.inputs());
  if (!is_contiguous(block, operand, part_size)) {
    copy_block(block, part_size, values, {block.columns * part_size, part_size}, out,
               {layout_.row_strides[operand], layout_.column_strides[operand]});
  } else if (sink < streamers_.size() && streamers_[sink]) {
    streamers_[sink]->write(out, values, block.size() * part_size);
  } else {
    std::memcpy(out, values, static_cast<std::size_t>(block.size() * part_size));
  }
}

Machine::Machine(const Pass& pass, const BlockLayout& layout)
    : pass_(pass), program_(pass.program), layout_(layout), routine_(thread_routine()) {
  routine_.decode(pass);
  Block first{{}, 1, std::min(block_capacity, product(pass.shape))};
  for (int k = 0; k < program_.operands(); ++k) first.at[k] = pass.at[k].offset;
  for (Operation& operation : routine_.operations) {
    if (operation.uniform) execute(operation, first);
  }
  routine_.complete(program_);
  for (std::size_t i = 0;
       layout.streaming && i < std::min(program_.sinks.size(), streamers_.size()); ++i) {
    if (program_.sinks[i].action == Action::store) streamers_[i].emplace();
  }
}

void Machine::run(const Block& block) {
  for (Operation* operation : routine_.varying) execute(*operation, block);
  int operand = program_.inputs();
  for (const Sink& sink : program_.sinks) {
    if (sink.action == Action::store) {
      const i64 size = routine_.operations[sink.value].size;
      store(block, operand, values(sink.value), size);
      if (sink.imag != none) store(block, operand, values(sink.imag), size, size);
    }
    ++operand;
  }
}

}  // namespace sennit::expr
