// Runs a pass's routine on blocks, a piece at a time.
#pragma once

#include "cpu/streamer.hpp"
#include "expr/cpu/blocks.hpp"

namespace sennit::expr::host {

/// A thread may have only one machine at a time, since they would share the thread's buffers.
class Machine {
 public:
  /// `origins` are the addresses of the operands' first elements. The routine is looked up in the
  /// cache unless it is given.
  Machine(const Program& program, std::span<const u64> scalars, const Offsets& origins,
          const BlockLayout& layout, const Routine* routine = nullptr);
  Machine(const Pass& pass, const BlockLayout& layout)
      : Machine(pass.program, pass.scalars, origins_of(pass), layout) {}
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// Computes a block of any size, and writes it to the sinks.
  void run(const Block& block);
  /// Copies contiguous values to an output of any layout.
  void write(int operand, const std::byte* values, i64 size, Rectangle to, Extents extents);

 private:
  struct Workspace;

  void start(const Routine& routine, std::span<const u64> scalars, const Offsets& origins);
  void seek(const Block& block, i64 row, i64 column);
  void run_row(const Block& block, i64 row);
  void run(Level level, Extents extents);

  void execute(const RunKernel& operation, Extents extents) const;
  void execute(const RunLoop& operation, Extents extents) const;
  void execute(const Convert& operation, Extents extents) const;
  void execute(const Fetch& operation, Extents extents) const;
  void execute(const Gather& operation, Extents extents) const;
  void execute(const Iota& operation, Extents extents) const;
  void execute(const Store& operation, Extents extents);

  std::byte* values_at(i32 place) const;
  std::byte* buffer_of(i32 place) const;
  Rectangle rectangle_of(Port port) const;
  Rectangle rectangle_of(const Source& source, i64 size) const;
  void fetch_rows(const Fetch& operation, Extents extents) const;
  template <class Read>
  bool points_at(const Read& operation, Rectangle from, Extents extents) const;
  void prefetch(Rectangle rectangle, Extents extents, i64 ahead) const;

  const Program& program_;
  const BlockLayout& layout_;
  const int operands_;
  Workspace& workspace_;
  const Routine* routine_ = nullptr;
  Place* places_ = nullptr;
  /// The first output that kernels stream, or `none`. Pieces are aligned to its cache lines.
  int streamed_ = none;
  /// How many rows after the current one already have their per-row values, which limits how far
  /// ahead gathered rows can be prefetched.
  i64 rows_ahead_ = 0;
  /// Only the first few sinks get a streamer. The others are written with plain stores.
  std::array<std::optional<cpu::Streamer>, 4> streamers_;
};

}  // namespace sennit::expr::host
