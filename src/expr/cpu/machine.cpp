#include "expr/cpu/machine.hpp"

#include <algorithm>
#include <atomic>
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

}  // namespace

Machine::State& Machine::thread_state() {
  thread_local State state;
  return state;
}

Machine::Machine(const Pass& pass, const BlockLayout& layout)
    : pass_(pass), program_(pass.program), layout_(layout), state_(thread_state()) {
  assign_registers();
  Block first{{}, 1, std::min(block_capacity, product(pass.shape))};
  for (int k = 0; k < program_.operands(); ++k) first.at[k] = pass.at[k].offset;
  state_.varying.clear();
  for (int i = 0; i < std::ssize(program_.code); ++i) {
    state_.operations[i].uniform ? execute(i, first) : state_.varying.push_back(i);
  }
  for (std::size_t i = 0;
       layout.streaming && i < std::min(program_.sinks.size(), streamers_.size()); ++i) {
    if (program_.sinks[i].action == Action::store) streamers_[i].emplace();
  }
}

void Machine::assign_registers() {
  const int count = static_cast<int>(program_.code.size());
  auto& operations = state_.operations;
  operations.assign(count, {});
  if (std::ssize(state_.registers) < count) state_.registers.resize(count);
  for (int i = 0; i < count; ++i) {
    const Instruction& instruction = program_.code[i];
    Operation& operation = operations[i];
    operation.uniform =
        !uses_operand(instruction.op) ||
        std::ranges::count(pass_.at[instruction.source].strides, 0) == pass_.shape.size();
    for (const int arg : instruction.args) {
      if (arg == none) continue;
      operation.uniform = operation.uniform && operations[arg].uniform;
      operations[arg].last_use = i;
    }
    const DType from =
        instruction.args[0] == none ? instruction.type : program_.code[instruction.args[0]].type;
    if (instruction.op == Op::convert)
      operation.convert.emplace(Conversion{from, instruction.type});
    if (instruction.op > Op::reinterpret) operation.loop = loop_for(instruction.op, from);
  }
  for (const Sink& sink : program_.sinks) {
    for (const int value : {sink.value, sink.imag, sink.place}) {
      if (value == none) continue;
      operations[value].last_use = count;
      // Another sink may be about to overwrite the operand.
      operations[value].copies = program_.sinks[0].action == Action::store;
    }
  }

  std::array<std::byte*, max_instructions> idle;
  std::size_t idle_count = 0;
  std::size_t used = 0;
  const auto is_reusable = [&](int i) {
    return !operations[i].uniform && program_.code[i].op != Op::load;
  };
  for (int i = 0; i < count; ++i) {
    operations[i].buffer =
        is_reusable(i) && idle_count > 0 ? idle[--idle_count] : state_.registers[used++].bytes;
    operations[i].values = operations[i].buffer;
    for (const int arg : program_.code[i].args) {
      if (arg == none || operations[arg].last_use != i || !is_reusable(arg)) continue;
      idle[idle_count++] = operations[arg].buffer;
      operations[arg].last_use = none;
    }
  }
}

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

void Machine::load(const Instruction& instruction, Operation& operation, const Block& block) const {
  const int k = instruction.source;
  const i64 size = size_of(instruction.type);
  const i64 address = block.at[k] + instruction.part * size;
  const i64 step = layout_.column_strides[k];
  if (layout_.ahead[k] != 0 && instruction.part == 0)
    cpu::prefetch(address + layout_.ahead[k], block.size() * step);
  if (!operation.copies && block.size() % loop_step == 0 && (address & (size - 1)) == 0 &&
      is_contiguous(block, k, size)) {
    operation.values = at_address(address);
    return;
  }
  operation.values = operation.buffer;
  // A broadcast operand often gives the same block again.
  const std::array wanted{address, block.rows, block.columns};
  if (std::exchange(operation.held, wanted) == wanted) return;
  copy_block(block, size, at_address(address), {layout_.row_strides[k], step}, operation.buffer,
             {block.columns * size, size});
}

void Machine::execute(int index, const Block& block) {
  const Instruction& instruction = program_.code[index];
  Operation& operation = state_.operations[index];
  const auto arg = [&](int i) {
    return values(instruction.args[instruction.args[i] == none ? 0 : i]);
  };
  if (operation.loop != nullptr)
    return operation.loop(arg(0), arg(1), arg(2), operation.buffer,
                          round_up(block.size(), loop_step));

  const i64 size = size_of(instruction.type);
  std::byte* const buffer = operation.buffer;
  switch (instruction.op) {
    case Op::load: return load(instruction, operation, block);
    case Op::convert: return (*operation.convert)(arg(0), buffer, block.size());
    case Op::scalar: {
      const auto* bits = reinterpret_cast<const std::byte*>(&pass_.scalars[instruction.source]);
      return copying::kernels_for(size).copy_strided(bits, 0, buffer, size, block.size());
    }
    case Op::position:
      return for_each_address(block, instruction.source, [=](i64 i, i64 offset) {
        reinterpret_cast<i64*>(buffer)[i] = offset;
      });
    case Op::gather:
      return visit_size(size, [&, places = reinterpret_cast<const i64*>(arg(0))](auto fixed) {
        for_each_address(block, instruction.source, [&](i64 i, i64 address) {
          std::memcpy(buffer + i * fixed,
                      at_address(address + places[i] + instruction.part * fixed), fixed);
        });
      });
    default: std::memcpy(buffer, arg(0), static_cast<std::size_t>(block.size() * size));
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

void Machine::scatter(const Block& block, int operand, const Sink& sink) const {
  const auto* places = reinterpret_cast<const i64*>(values(sink.place));
  visit_size(size_of(program_.code[sink.value].type), [&](auto size) {
    for_each_address(block, operand, [&](i64 i, i64 address) {
      if (places[i] == skipped_place) return;
      std::byte* const out = at_address(address + places[i]);
      if (sink.action == Action::scatter) {
        std::memcpy(out, values(sink.value) + i * size, size);
        if (sink.imag != none) std::memcpy(out + size, values(sink.imag) + i * size, size);
        return;
      }
      const std::atomic_ref<i32> largest(*reinterpret_cast<i32*>(out));
      const i32 value = reinterpret_cast<const i32*>(values(sink.value))[i];
      for (i32 old = largest; old < value && !largest.compare_exchange_weak(old, value);) {
      }
    });
  });
}

void Machine::run(const Block& block) {
  for (const int index : state_.varying) execute(index, block);
  int operand = program_.inputs();
  for (const Sink& sink : program_.sinks) {
    const i64 size = size_of(program_.code[sink.value].type);
    if (sink.action == Action::store) {
      store(block, operand, values(sink.value), size);
      if (sink.imag != none) store(block, operand, values(sink.imag), size, size);
    } else if (sink.action != Action::reduce) {
      scatter(block, operand, sink);
    }
    ++operand;
  }
}

}  // namespace sennit::expr
