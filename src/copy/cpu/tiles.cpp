// Copies that permute axes, a tile at a time. A tile is some rows of the source, each a run of
// adjacent cells, and each of its columns becomes a run of the output. It is transposed while the
// next tile is fetched: straight into the output if that is large and aligned, and otherwise into a
// buffer, a strip of columns at a time.
#include <bit>
#include <bitset>
#include <numeric>

#include "copy/cpu/offsets.hpp"
#include "copy/cpu/paths.hpp"
#include "copy/cpu/writer.hpp"
#include "cpu/threads.hpp"

namespace sennit::copying {
namespace {

using cpu::cache_line;

// A tile's runs in the output should be this long. On Zen 3, streaming stores in shorter runs go at
// a third of the speed.
constexpr i64 run_bytes_wanted = 512;
constexpr i64 tile_buffer_bytes = 48 * KiB;
constexpr i64 most_rows = 1024;
constexpr i64 most_columns = 4096;

i64 cells_in(const Move& move, const Dims& axes) { return product(permuted(move.shape, axes)); }

/// Rounds a pitch up to an odd number of cache lines, which spreads rows over the cache's sets.
i64 round_to_odd_lines(i64 bytes) { return (ceil_div(bytes, cache_line) | 1) * cache_line; }

/// Whether rows this far apart fall in only a few of the L1 cache's 64 sets, and evict each other.
bool crowds_the_cache(i64 pitch) {
  std::bitset<64> sets;
  for (i64 row = 0; row < 64; ++row) sets.set(row * pitch / cache_line % 64);
  return sets.count() <= 4;
}

/// Whether every run of the output starts a cache line.
bool has_aligned_runs(const Move& move, const CpuTiles& tiles) {
  i64 bits = move.out.offset;
  for (const Dims* axes : {&tiles.src_axes, &tiles.other_axes}) {
    for (const i64 axis : *axes) bits |= move.out.strides[axis];
  }
  return bits % cache_line == 0;
}

/// Whether tiles can go from registers straight to the output, in whole cache lines.
bool can_stream_directly(const Move& move, const CpuTiles& tiles) {
  const i64 cell_bytes = tiles.cell * move.src_size();
  return move.conversion.is_identity() && has_aligned_runs(move, tiles) &&
         cells_in(move, tiles.out_axes) * cell_bytes % cache_line == 0 &&
         cells_in(move, tiles.src_axes) * cell_bytes >= cache_line &&
         (cell_bytes % 16 == 0 || std::has_single_bit(static_cast<u64>(cell_bytes))) &&
         kernels_for(cell_bytes).stream_transposed != nullptr;
}

/// The sizes of tiles, in cells. Rows run along `out_axes` and columns along `src_axes`.
struct TileGrid {
  TileGrid(const Move& move, const CpuTiles& tiles, bool streaming)
      : cell_bytes(tiles.cell * move.src_size()),
        out_cell_bytes(tiles.cell * move.out_size()),
        all_rows(cells_in(move, tiles.out_axes)),
        all_columns(cells_in(move, tiles.src_axes)),
        fetches(move.has_cold_source || cpu::outgrows_near_caches(move.traffic())),
        is_direct(streaming && can_stream_directly(move, tiles)) {
    const i64 line_cells = ceil_div(cache_line, cell_bytes);
    const i64 row_step = is_direct ? cache_line / std::gcd(cell_bytes, cache_line)
                                   : ceil_div(cache_line, out_cell_bytes);
    const i64 src_pitch = std::abs(move.src.strides[tiles.out_axes[0]]);
    const bool is_crowded = crowds_the_cache(src_pitch);
    const bool is_aligned = has_aligned_runs(move, tiles);

    // A source with few columns is read in order, so its tiles can be as tall as the buffer allows.
    // Rows that crowd the cache stay in it only if they are few. Unaligned runs read some rows
    // twice (see `halo`), which costs less in a taller tile.
    const i64 run_bytes = all_columns < line_cells     ? 4 * KiB
                          : is_crowded && is_direct    ? run_bytes_wanted / 2
                          : !is_crowded && !is_aligned ? run_bytes_wanted * 2
                                                       : run_bytes_wanted;
    const i64 narrowest_strip = std::min(all_columns, line_cells);
    const i64 tallest =
        std::min({ceil_div(run_bytes, out_cell_bytes), most_rows - cache_line,
                  (tile_buffer_bytes / narrowest_strip - 2 * cache_line) / cell_bytes - row_step});
    rows = even_part(all_rows, std::max(tallest, row_step), row_step);
    const i64 tile_bytes = std::clamp(rows * run_bytes_wanted, 32 * KiB, 128 * KiB);
    const i64 widest = std::clamp(tile_bytes / (rows * cell_bytes), line_cells, most_columns);
    columns = even_part(all_columns, widest, line_cells);
    if (streaming && rows < all_rows && !(is_aligned && rows * out_cell_bytes % cache_line == 0))
      halo = row_step;

    const i64 gathered_bytes = (rows + halo) * cell_bytes;
    packed = rows == all_rows && gathered_bytes < run_bytes_wanted &&
             std::abs(move.out.strides[tiles.src_axes[0]]) == rows * out_cell_bytes;
    pitch = packed ? gathered_bytes : round_to_odd_lines(gathered_bytes);
    strip = std::max(line_cells, round_down(4 * KiB / pitch, line_cells));

    const i64 run = columns * cell_bytes;
    if (fetches && is_crowded && !is_direct && rows > 64 && run >= cache_line &&
        src_pitch > 2 * run)
      stage_pitch = round_to_odd_lines(run);
  }

  i64 row_blocks() const { return ceil_div(all_rows, rows); }
  i64 column_blocks() const { return ceil_div(all_columns, columns); }

  i64 cell_bytes;
  i64 out_cell_bytes;
  i64 all_rows;
  i64 all_columns;
  /// Whether the next tile is fetched while this one is written.
  bool fetches;
  /// Whether tiles are streamed from registers, with no buffer.
  bool is_direct;
  i64 rows;
  i64 columns;
  /// The number of columns that are transposed into the buffer at a time.
  i64 strip;
  /// This many rows of the next tile are gathered too, so that each run can end on a cache line.
  i64 halo = 0;
  /// Whether short runs follow each other in the output, and so in the buffer too.
  bool packed;
  i64 pitch;
  /// Rows that would crowd the cache are first copied to a staging buffer with this pitch. It is 0
  /// if they are read in place.
  i64 stage_pitch = 0;
};

struct Tile {
  Tile(const Move& move, const CpuTiles& tiles) : row_offsets(move, tiles.out_axes, true) {}

  Range rows;
  Range columns;
  i64 gathered_rows = 0;
  i64 src = 0;
  i64 out = 0;
  Offsets<most_rows> row_offsets;
  std::byte* stage = nullptr;
};

class TileCopier {
 public:
  TileCopier(const Move& move, const CpuTiles& tiles, const TileGrid& grid, bool streaming)
      : move_(move),
        tiles_(tiles),
        grid_(grid),
        writer_(move, streaming),
        transpose_(kernels_for(grid.cell_bytes).transpose),
        column_offsets_(move, tiles.src_axes, false) {}

  void copy(Range indices) {
    Tile first(move_, tiles_);
    Tile second(move_, tiles_);
    Tile* current = &first;
    Tile* next = &second;
    locate(*current, indices.begin);
    if (grid_.stage_pitch > 0) {
      give_stages(first, second);
      upcoming_ = current;
      stage_rows(current->gathered_rows);
    }
    for (i64 index = indices.begin; index < indices.end; ++index, std::swap(current, next)) {
      const bool more = index + 1 < indices.end;
      if (more) locate(*next, index + 1);
      upcoming_ = more && grid_.fetches ? next : nullptr;
      rows_staged_ = 0;
      prefetcher_ = upcoming_ != nullptr ? prefetcher_for(*next) : RowPrefetcher();
      lines_for_each_column_ = prefetcher_.share(current->columns.size());
      if (grid_.is_direct && current->columns.size() * grid_.cell_bytes >= least_streamed_row) {
        stream(*current);
      } else {
        grid_.packed ? copy_packed(*current) : copy(*current);
      }
    }
  }

 private:
  void give_stages(Tile& first, Tile& second) {
    const i64 rows = grid_.rows + grid_.halo;
    thread_local std::vector<std::byte> stages;
    stages.resize(std::max<std::size_t>(stages.size(), 2 * rows * grid_.stage_pitch + cache_line));
    first.stage = stages.data() + modulo(-reinterpret_cast<i64>(stages.data()), cache_line);
    second.stage = first.stage + rows * grid_.stage_pitch;
    for (i64 row = 0; row < rows; ++row) stage_offsets_[row] = row * grid_.stage_pitch;
  }

  void locate(Tile& tile, i64 index) const {
    const i64 column = index % grid_.column_blocks() * grid_.columns;
    index /= grid_.column_blocks();
    const i64 row = index % grid_.row_blocks() * grid_.rows;
    const Cursor outer(move_, tiles_.other_axes, index / grid_.row_blocks());
    tile.rows = {row, std::min(row + grid_.rows, grid_.all_rows)};
    tile.columns = {column, std::min(column + grid_.columns, grid_.all_columns)};
    tile.gathered_rows = std::min(grid_.rows + grid_.halo, grid_.all_rows - row);
    tile.row_offsets.cover({row, row + tile.gathered_rows});
    tile.src = move_.src.offset + outer.src() + tile.row_offsets.base + column * grid_.cell_bytes;
    tile.out = move_.out.offset + outer.out() + row * grid_.out_cell_bytes;
  }

  /// Fills the buffer with a strip of columns, and returns their number.
  i64 transpose_strip(const Tile& tile, i64 first) {
    const i64 count = std::min(grid_.strip, tile.columns.size() - first);
    const bool adjacent = tiles_.out_axes.size() == 1 &&
                          move_.src.strides[tiles_.out_axes[0]] == count * grid_.cell_bytes;
    const bool staged = tile.stage != nullptr;
    transpose_({(staged ? tile.stage : at_address(tile.src)) + first * grid_.cell_bytes,
                staged ? stage_offsets_ : tile.row_offsets.at, tile.gathered_rows, count,
                grid_.cell_bytes, adjacent, buffer_, grid_.pitch});
    return count;
  }

  /// The stores are fenced when `writer_` is destroyed.
  void stream(const Tile& tile) {
    column_offsets_.cover(tile.columns);
    kernels_for(grid_.cell_bytes)
        .stream_transposed({at_address(tile.src), tile.row_offsets.at, tile.rows.size(),
                            tile.columns.size(), grid_.cell_bytes,
                            at_address(tile.out + column_offsets_.base), column_offsets_.at,
                            prefetcher_});
  }

  RowPrefetcher prefetcher_for(const Tile& tile) const {
    // Rows that share lines are fetched a line's worth at a time.
    const i64 stride = std::abs(move_.src.strides[tiles_.out_axes[0]]);
    const i64 step = stride > 0 && stride < cache_line ? cache_line / stride : 1;
    return {tile.src, tile.row_offsets.at, tile.gathered_rows, step,
            step > 1 ? 1 : tile.columns.size() * grid_.cell_bytes};
  }

  void copy(const Tile& tile) {
    column_offsets_.cover(tile.columns);
    for (i64 first = 0; first < tile.columns.size(); first += grid_.strip) {
      const i64 count = transpose_strip(tile, first);
      for (i64 column = 0; column < count; ++column) {
        write_run(tile, tile.out + column_offsets_.base + column_offsets_.at[first + column],
                  buffer_ + column * grid_.pitch);
        fetch_in_step(tile, first + column + 1, 1);
      }
    }
  }

  /// Writes neighbouring columns together, as far as the end of the innermost source axis.
  void copy_packed(const Tile& tile) {
    const i64 length = move_.shape[tiles_.src_axes[0]];
    const i64 stride = move_.out.strides[tiles_.src_axes[0]];
    Cursor outer(move_, without_first(tiles_.src_axes), tile.columns.begin / length);
    i64 position = tile.columns.begin % length;
    for (i64 first = 0; first < tile.columns.size(); first += grid_.strip) {
      const i64 count = transpose_strip(tile, first);
      for (i64 column = 0; column < count;) {
        const i64 together = std::min(count - column, length - position);
        const i64 lowest = stride > 0 ? position : position + together - 1;
        const std::byte* runs = buffer_ + column * grid_.pitch;
        writer_.write(at_address(tile.out + outer.out() + lowest * stride),
                      stride > 0 ? runs : in_reverse(runs, together),
                      together * tile.rows.size() * tiles_.cell);
        column += together;
        position += together;
        if (position == length) {
          position = 0;
          outer.advance();
        }
        fetch_in_step(tile, first + column, together);
      }
    }
  }

  /// Copies packed runs, last first, to a buffer of their own.
  const std::byte* in_reverse(const std::byte* runs, i64 count) {
    constexpr i64 one_row = 0;
    kernels_for(any_size).transpose({runs, &one_row, 1, count, grid_.pitch, false,
                                     reversed_ + (count - 1) * grid_.pitch, -grid_.pitch});
    return reversed_;
  }

  /// Fetches the same share of the next tile as has been written of this one.
  void fetch_in_step(const Tile& tile, i64 columns_written, i64 latest_columns) {
    if (tile.stage == nullptr) return prefetcher_.fetch(latest_columns * lines_for_each_column_);
    if (upcoming_ != nullptr)
      stage_rows(upcoming_->gathered_rows * columns_written / tile.columns.size());
  }

  void write_run(const Tile& tile, i64 out, const std::byte* run) {
    const i64 size = move_.out_size();
    i64 begin = 0;
    i64 end = tile.rows.size() * tiles_.cell;
    if (grid_.halo > 0) {
      const auto to_line = [&](i64 element) {
        return (-(out + element * size) & (cache_line - 1)) / size;
      };
      end = std::min(end + to_line(end), tile.gathered_rows * tiles_.cell);
      if (tile.rows.begin > 0) begin = std::min(to_line(0), end);
    }
    writer_.write(at_address(out + begin * size), run + begin * move_.src_size(), end - begin);
  }

  void stage_rows(i64 end) {
    constexpr i64 ahead = 12;
    const i64 rows = upcoming_->gathered_rows;
    const i64 bytes = upcoming_->columns.size() * grid_.cell_bytes;
    const auto address = [&](i64 row) { return upcoming_->src + upcoming_->row_offsets.at[row]; };
    for (; rows_staged_ < end; ++rows_staged_) {
      // Prefetching runs ahead of the copy, and past the last row it continues in the tile to the
      // right.
      if (const i64 row = rows_staged_ + ahead; row < 2 * rows) {
        const i64 start = row < rows ? address(row) : address(row - rows) + bytes;
        cpu::prefetch(start - start % cache_line, bytes + start % cache_line);
      }
      std::memcpy(upcoming_->stage + stage_offsets_[rows_staged_],
                  at_address(address(rows_staged_)), static_cast<std::size_t>(bytes));
    }
  }

  const Move& move_;
  const CpuTiles& tiles_;
  const TileGrid& grid_;
  Writer writer_;
  void (*transpose_)(const Transposition&);
  const Tile* upcoming_ = nullptr;
  i64 rows_staged_ = 0;
  RowPrefetcher prefetcher_;
  i64 lines_for_each_column_ = 0;
  i64 stage_offsets_[most_rows];
  Offsets<most_columns> column_offsets_;
  alignas(cache_line) std::byte buffer_[tile_buffer_bytes + overshoot];
  alignas(cache_line) std::byte reversed_[cache_line * run_bytes_wanted];
};

}  // namespace

void copy_tiles(const Move& given, const CpuTiles& tiles, bool streaming) {
  // Source runs are always read forwards. The output's table of offsets does any reversal.
  Move move = given;
  for (const i64 axis : tiles.src_axes) read_upwards(move, static_cast<int>(axis));
  const TileGrid grid(move, tiles, streaming);
  const i64 count = cells_in(move, tiles.other_axes) * grid.row_blocks() * grid.column_blocks();
  cpu::parallel_ranges(count, move.traffic() / 2, [&](Range indices) {
    TileCopier(move, tiles, grid, streaming).copy(indices);
  });
}

}  // namespace sennit::copying
