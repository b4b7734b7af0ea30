#include "expr/cpu/machine.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#include "cpu/addresses.hpp"

namespace sennit::expr::host {
namespace {

using cpu::at_address;

/// Gathered rows are prefetched this many bytes ahead.
constexpr i64 row_prefetch_bytes = 4 * KiB;

i64 offset_at(i64 address, i64 size) {
  i64 wide = 0;
  i32 narrow = 0;
  size == 4 ? std::memcpy(&narrow, at_address(address), 4)
            : std::memcpy(&wide, at_address(address), 8);
  return wide + narrow;
}

}  // namespace

/// A thread's buffers. They are kept from pass to pass, so that a pass allocates nothing.
struct Machine::Workspace {
  /// Room for a piece of values. The spare lines take what loops write past its end, and keep the
  /// buffers from sharing the same sets of the cache.
  struct alignas(cpu::cache_line) Buffer {
    std::byte bytes[piece_capacity * 8 + 3 * cpu::cache_line];
  };

  /// What a Fetch last copied into a buffer. A broadcast operand often needs the same values again.
  struct Held {
    i64 address = 0;
    Extents extents{};
  };

  static Workspace& of_this_thread() {
    thread_local Workspace workspace;
    return workspace;
  }

  std::vector<Place> places = std::vector<Place>(first_buffer);
  std::vector<Buffer> buffers;
  std::vector<Held> held;
  /// Room to interleave the parts of one piece of complex numbers.
  std::vector<Buffer> interleaved = std::vector<Buffer>(2);
};

Machine::Machine(const Program& program, std::span<const u64> scalars, const Offsets& origins,
                 const BlockLayout& layout, const Routine* routine)
    : program_(program),
      layout_(layout),
      operands_(program.operands()),
      workspace_(Workspace::of_this_thread()) {
  start(routine != nullptr ? *routine : *routine_for(program, layout.variant), scalars, origins);
  if (!routine_->conditions.empty()) {
    Variant chosen = layout.variant;
    chosen.choices = 0;
    for (const Port& condition : routine_->conditions) {
      if (offset_at(places_[condition.place].address + condition.offset, sizeof(i32)) != 0)
        *chosen.choices |= u64{1} << (&condition - routine_->conditions.data());
    }
    start(*routine_for(program, chosen), scalars, origins);
  }
  for (int k = operands_ - 1; k >= program.inputs(); --k) {
    const Access& access = layout.variant.operands[k];
    if (access.is_far && access.is_adjacent) streamed_ = k;
  }
}

Machine::~Machine() {
  if (streamed_ != none) hwy::FlushStream();
}

void Machine::start(const Routine& routine, std::span<const u64> scalars, const Offsets& origins) {
  routine_ = &routine;
  const i32 buffers = routine_->buffers;
  if (std::ssize(workspace_.buffers) < buffers) {
    workspace_.places.resize(first_buffer + buffers);
    workspace_.held.resize(buffers);
    workspace_.buffers.resize(buffers);
  }
  places_ = workspace_.places.data();
  for (int k = 0; k < operands_; ++k) places_[k] = {origins[k], layout_.ahead[k]};
  places_[scalars_place].address = cpu::address_of(scalars.data());
  for (i32 i = 0; i < buffers; ++i) {
    places_[first_buffer + i].address = cpu::address_of(workspace_.buffers[i].bytes);
    workspace_.held[i] = {};
  }
  run(Level::pass, {1, 1});
}

std::byte* Machine::values_at(i32 place) const { return at_address(places_[place].address); }
std::byte* Machine::buffer_of(i32 place) const {
  return workspace_.buffers[place - first_buffer].bytes;
}

Rectangle Machine::rectangle_of(Port port) const {
  return {places_[port.place].address + port.offset, layout_.row_strides[port.place],
          layout_.column_strides[port.place]};
}

Rectangle Machine::rectangle_of(const Source& source, i64 size) const {
  if (source.port.place < scalars_place) return rectangle_of(source.port);
  return {places_[source.port.place].address + source.port.offset,
          source.level == Level::row ? size : 0, 0};
}

void Machine::seek(const Block& block, i64 row, i64 column) {
  for (int k = 0; k < operands_; ++k)
    places_[k].address =
        block.at[k] + row * layout_.row_strides[k] + column * layout_.column_strides[k];
}

void Machine::run(const Block& block) {
  const i64 batch_rows =
      block.rows > piece_capacity ? round_down(piece_capacity, layout_.piece_rows) : block.rows;
  const auto seek_row_values = [&](i64 row) {
    for (const auto& [place, size] : routine_->row_values)
      places_[place].address = cpu::address_of(buffer_of(place), row * size);
  };
  for (i64 first = 0; first < block.rows; first += batch_rows) {
    const i64 rows = std::min(batch_rows, block.rows - first);
    if (!routine_->row_values.empty()) {
      seek(block, first, 0);
      seek_row_values(0);
      run(Level::row, {rows, 1});
    }
    const i64 step = routine_->is_direct && layout_.variant.joins_rows ? rows : layout_.piece_rows;
    for (i64 row = 0; row < rows; row += step) {
      seek_row_values(row);
      rows_ahead_ = rows - row - 1;
      if (layout_.variant.joins_rows) {
        seek(block, first + row, 0);
        run(Level::element, {std::min(step, rows - row), block.columns});
      } else {
        run_row(block, first + row);
      }
    }
  }
}

void Machine::run_row(const Block& block, i64 row) {
  const i64 step = routine_->is_direct ? block.columns : piece_capacity;
  i64 count = step;
  if (streamed_ != none) {
    const i64 start = block.at[streamed_] + row * layout_.row_strides[streamed_];
    const i64 before_line =
        (-start & (cpu::cache_line - 1)) / size_of(program_.operand_types[streamed_]);
    if (before_line > 0) count = before_line;
  }
  for (i64 column = 0; column < block.columns; column += std::exchange(count, step)) {
    seek(block, row, column);
    run(Level::element, {1, std::min(count, block.columns - column)});
  }
}

void Machine::run(Level level, Extents extents) {
  for (const Operation& operation : routine_->at(level))
    std::visit([&](const auto& each) { execute(each, extents); }, operation);
}

void Machine::execute(const RunKernel& operation, Extents extents) const {
  operation.function(places_, extents.size());
}

void Machine::execute(const RunLoop& operation, Extents extents) const {
  const auto [a, b, c] = operation.args;
  operation.loop(values_at(a), values_at(b), values_at(c), values_at(operation.result),
                 round_up(extents.size(), loop_step));
}

void Machine::execute(const Convert& operation, Extents extents) const {
  operation.converter(values_at(operation.from), values_at(operation.result), extents.size());
}

void Machine::prefetch(Rectangle rectangle, Extents extents, i64 ahead) const {
  if (rectangle.row_stride <=
      std::max(extents.columns * rectangle.column_stride, cpu::cache_line)) {
    const i64 bytes =
        (extents.rows - 1) * rectangle.row_stride + extents.columns * rectangle.column_stride;
    return cpu::prefetch(rectangle.address + ahead, bytes);
  }
  for (i64 row = 0; row < extents.rows; ++row)
    cpu::prefetch(rectangle.address + row * rectangle.row_stride + ahead,
                  extents.columns * rectangle.column_stride);
}

// Points the result's place straight at the source, and returns true, if no copy is needed. Loops
// need dense, aligned values in multiples of `loop_step`.
template <class Read>
bool Machine::points_at(const Read& operation, Rectangle from, Extents extents) const {
  const bool points = operation.may_point && from.is_dense(extents, operation.size) &&
                      extents.size() % loop_step == 0 && (from.address & (operation.size - 1)) == 0;
  places_[operation.result].address =
      points ? from.address : cpu::address_of(buffer_of(operation.result));
  return points;
}

void Machine::fetch_rows(const Fetch& operation, Extents extents) const {
  const Rectangle from = rectangle_of(operation.from.port);
  const Rectangle offsets = rectangle_of(*operation.row_offset, operation.offset_size);
  const auto row_at = [&](i64 row) {
    const i64 offset = offset_at(offsets.address + row * offsets.row_stride, operation.offset_size);
    return Rectangle{from.address + row * from.row_stride + offset, 0, from.column_stride};
  };
  const bool prefetches = layout_.prefetches_gathers && from.column_stride == operation.size;
  const i64 lead = prefetches ? ceil_div(row_prefetch_bytes, layout_.columns * operation.size) : 0;
  for (i64 row = 0; prefetches && row < extents.rows && row + lead <= rows_ahead_; ++row)
    cpu::prefetch(row_at(row + lead).address,
                  extents.columns * operation.size + cpu::cache_line - 1);

  if (extents.rows == 1 && points_at(operation, row_at(0), extents)) return;
  std::byte* const buffer = buffer_of(operation.result);
  places_[operation.result].address = cpu::address_of(buffer);
  for (i64 row = 0; row < extents.rows; ++row)
    operation.staging->fetch(row_at(row), {1, extents.columns},
                             buffer + row * extents.columns * operation.size);
}

void Machine::execute(const Fetch& operation, Extents extents) const {
  if (operation.row_offset) return fetch_rows(operation, extents);
  const Port& port = operation.from.port;
  const Rectangle from = rectangle_of(operation.from, operation.size);
  if (port.place < scalars_place && layout_.ahead[port.place] != 0 && port.offset == 0)
    prefetch(from, extents, layout_.ahead[port.place]);
  if (points_at(operation, from, extents)) return;
  Workspace::Held& held = workspace_.held[operation.result - first_buffer];
  const bool is_lasting = port.place <= scalars_place || operation.from.level == Level::pass;
  if (is_lasting && held.address == from.address && held.extents.columns == extents.columns &&
      held.extents.rows >= extents.rows)
    return;
  held = {from.address, extents};
  operation.staging->fetch(from, extents, buffer_of(operation.result));
}

void Machine::execute(const Gather& operation, Extents extents) const {
  const Rectangle from = rectangle_of(operation.from);
  const std::byte* offsets = values_at(operation.offsets);
  if (operation.may_point && extents.rows == 1 && extents.columns % loop_step == 0) {
    const std::optional<i64> run =
        operation.staging->find_run(from, offsets, operation.offset_size, extents.columns);
    if (run && points_at(operation, {*run, 0, operation.size}, extents)) {
      if (layout_.prefetches_gathers)
        cpu::prefetch(*run + run_prefetch_bytes, extents.columns * operation.size);
      return;
    }
  }
  std::byte* const buffer = buffer_of(operation.result);
  places_[operation.result].address = cpu::address_of(buffer);
  operation.staging->gather(from, offsets, operation.offset_size, extents,
                            layout_.prefetches_gathers, buffer);
}

void Machine::execute(const Iota& operation, Extents extents) const {
  operation.staging->count(rectangle_of({operation.operand}), extents, values_at(operation.result));
}

void Machine::execute(const Store& operation, Extents extents) {
  const Rectangle to = rectangle_of({operation.operand});
  // A reduction's terms are read again at once, so are never streamed, even if its results are.
  if (program_.is_reduction(operation.operand)) {
    std::memcpy(at_address(to.address), values_at(operation.real),
                static_cast<std::size_t>(extents.size() * operation.size));
    return;
  }
  if (operation.imag == none)
    return write(operation.operand, values_at(operation.real), operation.size, to, extents);
  auto* const numbers = reinterpret_cast<std::byte*>(workspace_.interleaved.data());
  operation.staging->interleave(values_at(operation.real), values_at(operation.imag),
                                extents.size(), numbers);
  write(operation.operand, numbers, 2 * operation.size, to, extents);
}

void Machine::write(int operand, const std::byte* values, i64 size, Rectangle to, Extents extents) {
  const auto sink = static_cast<std::size_t>(operand - program_.inputs());
  if (!layout_.streams[operand] || extents.size() * size < cpu::cache_line ||
      sink >= streamers_.size() || !to.is_dense(extents, size))
    return copy_rectangle({cpu::address_of(values), extents.columns * size, size}, to, extents,
                          size);
  if (!streamers_[sink]) streamers_[sink].emplace();
  streamers_[sink]->write(at_address(to.address), values, extents.size() * size);
}

}  // namespace sennit::expr::host
