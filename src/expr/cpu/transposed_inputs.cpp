#include "expr/cpu/transposed_inputs.hpp"

#include "copy/cpu/run.hpp"
#include "cpu/addresses.hpp"
#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "expr/cpu/blocks.hpp"
#include "expr/pass.hpp"
#include "sennit/creation.hpp"

namespace sennit::expr::host {
namespace {

/// A tile reads this much of each row of a transposed input. On Zen 5, longer runs lose more by
/// making the tile narrower.
constexpr i64 transposed_run_bytes = 256;

/// Returns the bytes that one tile's copies may take. They should stay in a core's own cache, and
/// each thread should get several tiles. Returns nothing if the inputs are too small for that, and
/// are best copied whole.
std::optional<i64> tile_bytes_for(i64 input_bytes) {
  constexpr i64 tiles_per_thread = 4;
  const i64 share = input_bytes / (tiles_per_thread * cpu::thread_count());
  if (share < cpu::limits().task_bytes / 2) return std::nullopt;
  return std::min(share, cpu::limits().cache_bytes / 64);
}

class TransposingTiles {
 public:
  TransposingTiles(const Pass& pass, std::span<const int> transposed)
      : pass_(pass), transposed_(transposed), tile_(pass.shape), counts_(pass.shape) {
    choose_tile();
    for (int axis = 0; axis < tile_.size(); ++axis)
      counts_[axis] = ceil_div(pass.shape[axis], tile_[axis]);
    find_hints();
  }

  i64 count() const { return product(counts_); }

  void run_each(Range tiles, FunctionRef<void(const Pass&)> run) const {
    std::vector<Array> buffers;
    for (const int k : transposed_)
      buffers.push_back(empty(shape_of(k, tile_), pass_.program.operand_types[k], Device()));
    for (i64 index = tiles.begin; index < tiles.end; ++index) {
      Pass part = part_of(pass_, box_of(index));
      if (part.tile == nullptr) part.tile = &hints_;
      for (std::size_t i = 0; i < buffers.size(); ++i) copy_input(part, transposed_[i], buffers[i]);
      simplify(part);
      run(part);
    }
  }

 private:
  /// An axis along which all transposed inputs are broadcast stays whole, since it costs no room.
  void choose_tile() {
    i64 input_bytes = 0;
    i64 element_bytes = 0;
    for (const int k : transposed_) {
      input_bytes += pass_.distinct_bytes(k);
      element_bytes += pass_.size(k);
      for (int axis = 0; axis < tile_.size(); ++axis) {
        if (pass_.at[k].strides[axis] != 0) tile_[axis] = 1;
      }
    }
    const std::optional<i64> bytes = tile_bytes_for(input_bytes);
    if (!bytes) {
      tile_ = pass_.shape;
      return;
    }
    // This is the factor by which the tile may still grow.
    i64 room = *bytes / element_bytes;
    const auto grow = [&](int axis, i64 most, i64 step) {
      const i64 length = even_part(pass_.shape[axis], std::max(most, step), step);
      if (length > tile_[axis]) room = room * std::exchange(tile_[axis], length) / length;
    };
    for (const int k : transposed_) {
      grow(pass_.transposed_axis(k), transposed_run_bytes / pass_.size(k),
           cpu::cache_line / pass_.size(k));
    }
    const int last = tile_.size() - 1;
    for (int axis = last; axis >= 0; --axis)
      grow(axis, room * tile_[axis], axis == last ? cpu::cache_line : 1);
  }

  /// A tile is too small to prefetch or stream on its own, so it does what the whole pass would.
  void find_hints() {
    const BlockLayout whole(pass_, choose_row_axis(pass_), tile_.back());
    hints_ = {whole.ahead, whole.streams};
  }

  Box box_of(i64 index) const {
    Box box(tile_.size());
    for (int axis = tile_.size() - 1; axis >= 0; --axis) {
      const i64 first = index % counts_[axis] * tile_[axis];
      box[axis] = {first, std::min(first + tile_[axis], pass_.shape[axis])};
      index /= counts_[axis];
    }
    return box;
  }

  /// Returns the shape of an input's distinct elements in a part of the pass.
  Dims shape_of(int input, Dims part) const {
    for (int axis = 0; axis < part.size(); ++axis) {
      if (pass_.at[input].strides[axis] == 0) part[axis] = 1;
    }
    return part;
  }

  /// Copies the part's input to the buffer, and makes the part read it there.
  void copy_input(Pass& part, int input, const Array& buffer) const {
    const Dims shape = shape_of(input, part.shape);
    Dims strides = part.at[input].strides;
    for (i64& stride : strides) stride /= part.size(input);
    const Array source = wrap(cpu::at_address(part.at[input].offset), shape, buffer.dtype(),
                              Device(), {.strides = strides});
    const Array turned = restride(buffer, buffer.dtype(), shape, row_major_strides(shape));
    copying::Move move = copying::make_move(source, turned, 1);
    move.has_cold_source = cpu::outgrows_near_caches(pass_.distinct_bytes(input));
    copying::run_on_cpu(move, move.traffic());
    part.at[input] = {address_of(turned),
                      *broadcast_strides(shape, placement_of(turned).strides, part.shape)};
  }

  const Pass& pass_;
  std::span<const int> transposed_;
  Dims tile_;
  /// This counts the tiles along each axis.
  Dims counts_;
  TileHints hints_;
};

}  // namespace

void untranspose_inputs(const Pass& pass, FunctionRef<void(const Pass&)> run) {
  std::vector<int> transposed;
  for (int k = 0; k < pass.program.inputs(); ++k) {
    if (pass.transposed_axis(k) != none) transposed.push_back(k);
  }
  if (transposed.empty() || traffic_of(pass) < cpu::limits().task_bytes) return run(pass);
  const TransposingTiles tiles(pass, transposed);
  cpu::parallel_ranges(tiles.count(), work_of(pass),
                       [&](Range range) { tiles.run_each(range, run); });
}

}  // namespace sennit::expr::host
