// Packing and unpacking slices.
#include "sparse/cpu/slices.hpp"

#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "cpu/threads.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

// A block has enough rows that most slices have rows of one length, and few enough that their
// results stay in the cache.
constexpr i64 packed_block_entries = 16384;

/// Chooses the cache to prefetch `x` into, by replaying a block's reads through a small model
/// cache. One miss that waits for memory costs as much as prefetching for a hundred entries.
template <class Column>
cpu::Cache cache_for_x(std::span<const Column> columns) {
  constexpr i64 line = 16;
  std::array<u32, 2048> held{};
  std::size_t misses = 0;
  for (const Column column : columns) {
    const auto tag = static_cast<u32>(column / line);
    misses += std::exchange(held[tag % held.size()], tag) != tag;
  }
  return misses > columns.size() / 8     ? cpu::Cache::second
         : misses > columns.size() / 128 ? cpu::Cache::first
                                         : cpu::Cache::none;
}

void choose_offsets(SliceBlock& block, Range columns) {
  const i64 span = std::max<i64>(columns.size() - 1, 0);
  block.lowest_column = columns.begin;
  block.offset_size = span >> 16 == 0 ? 2 : span >> 32 == 0 ? 4 : 8;
}

i64 offset_bytes(const SliceBlock& block) { return round_up(block.entries * block.offset_size, 8); }

Partition plan_blocks(const Structure& structure, DType type) {
  const Division division = divide_rows(structure.indptr, packed_block_entries);
  std::vector<SliceBlock> blocks;
  blocks.reserve(division.blocks.size());
  for (const RowBlock& rows : division.blocks) blocks.push_back({rows, 0, 0, 0, cpu::Cache::none});
  const bool x_is_far = cpu::outgrows_near_caches(std::min(structure.columns, GiB) * size_of(type));
  const auto span_of = block_kernels(DType::float32, size_of(structure.indices.dtype())).span_of;
  visit_indices(structure.indices, [&](const auto* columns) {
    cpu::parallel_each(std::span(blocks), structure.indices.nbytes(), [&](SliceBlock& block) {
      const std::span own(columns + block.first_entry, block.entries);
      choose_offsets(block, span_of(std::as_bytes(own).data(), block.entries));
      if (x_is_far) block.x_into = cache_for_x(own);
    });
  });
  i64 bytes = 0;
  for (SliceBlock& block : blocks)
    block.first_offset = std::exchange(bytes, bytes + offset_bytes(block));
  return {blocks, division, Device()};
}

/// Sorts a block's rows by length. The counting sort is stable, so rows of one length stay in
/// order.
void sort_rows(const Array& indptr, const RowBlock& block, SortedRow* sorted) {
  u16 lengths[packed_block_entries];
  find_row_ends(indptr, block, lengths);
  std::adjacent_difference(lengths, lengths + block.rows, lengths);
  u16 next[packed_block_entries + 2];
  next[0] = 0;
  std::fill_n(next + 1, block.longest_row + 1, 0);
  for (i64 row = 0; row < block.rows; ++row) ++next[lengths[row] + 1];
  std::partial_sum(next, next + block.longest_row + 1, next);
  for (u16 row = 0; row < block.rows; ++row) sorted[next[lengths[row]]++] = {row, lengths[row], 0};
}

template <class Offset>
bool on_diagonals(std::span<const Offset> offsets) {
  for (i64 i = 0; i < std::ssize(offsets); ++i) {
    if (i % slice_rows > 0 && offsets[i] != offsets[i - 1] + 1) return false;
  }
  return true;
}

}  // namespace

void Slices::find_starts(const RowBlock& block, u16* starts) const {
  starts[0] = 0;
  for_each_row(block, [&](i64 row, const RowPlaces& places) {
    starts[row + 1] = static_cast<u16>(places.length);
  });
  std::partial_sum(starts, starts + block.rows + 1, starts);
}

template <class Visitor>
void Slices::for_each_entry(const RowBlock& block, const Visitor& visit) const {
  u16 starts[packed_block_entries + 1];
  find_starts(block, starts);
  for_each_row(block, [&](i64 row, const RowPlaces& places) {
    places.for_each([&, start = starts[row]](i64 i, i64 place) { visit(start + i, place); });
  });
}

Slices::Slices(const Structure& structure, DType type)
    : columns_(structure.columns),
      partition_(plan_blocks(structure, type)),
      sorted_rows_(empty({structure.indptr.size() - 1}, raw_type(sizeof(SortedRow)), Device())),
      values_(empty(structure.indices.shape(), type, Device())) {
  const i64 bytes =
      blocks().empty() ? 0 : blocks().back().first_offset + offset_bytes(blocks().back());
  // Prefetching reads a few offsets past the last.
  offsets_ = empty({bytes + gather_distance * 8}, DType::uint8, Device());
  std::memset(bytes_of(offsets_) + bytes, 0, gather_distance * 8);
  cpu::parallel_each(blocks(), nbytes(), [&](const SliceBlock& block) {
    if (block.piece < 0) sort_rows(structure.indptr, block, sorted_rows(block));
    visit_indices(structure.indices, [&](const auto* columns) {
      visit_offsets(block, [&]<class Offset>(Offset* offsets) {
        for_each_entry(block, [&](i64 entry, i64 place) {
          offsets[place] =
              static_cast<Offset>(columns[block.first_entry + entry] - block.lowest_column);
        });
      });
    });
    if (block.piece < 0) flag_diagonals(block);
  });
}

void Slices::flag_diagonals(const SliceBlock& block) const {
  visit_offsets(block, [&]<class Offset>(const Offset* offsets) {
    SortedRow* rows = sorted_rows(block);
    std::span<const Offset> last;
    i64 last_row = 0;
    for (i64 first = 0, place = 0; first + slice_rows <= block.rows; first += slice_rows) {
      const std::span own(offsets + place, rows[first].length * slice_rows);
      for (i64 i = 0; i < slice_rows; ++i) place += rows[first + i].length;
      if (own.empty() || !on_diagonals(own)) continue;
      const i64 shift = rows[first].row - last_row;
      const auto is_shifted = [&](Offset a, Offset b) {
        return static_cast<i64>(a) - static_cast<i64>(b) == shift;
      };
      rows[first].flag = 1;
      rows[first + 1].flag = std::ranges::equal(own, last, is_shifted) ? 1 : 0;
      if (rows[first + 1].flag) continue;
      last = own;
      last_row = rows[first].row;
    }
  });
}

void Slices::move_values(const Array& plain, bool packing) const {
  visit_size(size_of(plain.dtype()), [&](auto size) {
    cpu::parallel_each(blocks(), 2 * plain.nbytes(), [&](const SliceBlock& block) {
      std::byte* ordered = bytes_of(plain) + block.first_entry * size;
      std::byte* packed = bytes_of(values_) + block.first_entry * size;
      for_each_entry(block, [=](i64 entry, i64 place) {
        if (packing) {
          std::memcpy(packed + place * size, ordered + entry * size, size);
        } else {
          std::memcpy(ordered + entry * size, packed + place * size, size);
        }
      });
    });
  });
}

void Slices::set_values(const Array& values) {
  move_values(as_plain(values, values_.dtype(), Device()), true);
}

Array Slices::values() const {
  Array plain = empty(values_.shape(), values_.dtype(), Device());
  move_values(plain, false);
  return plain;
}

Structure Slices::structure() const {
  Structure result = blank_structure(sorted_rows_.size(), columns_, values_.size(), Device());
  cpu::parallel_each(blocks(), nbytes(), [&](const SliceBlock& block) {
    u16 starts[packed_block_entries + 1];
    find_starts(block, starts);
    visit_indices(result.indices, [&]<class Column>(Column* columns) {
      visit_offsets(block, [&](const auto* offsets) {
        for_each_entry(block, [&](i64 entry, i64 place) {
          columns[block.first_entry + entry] =
              static_cast<Column>(block.lowest_column + offsets[place]);
        });
      });
    });
    restore_row_ends(result.indptr, block, starts + 1, partition_.long_rows);
  });
  return result;
}

i64 Slices::nbytes() const {
  return partition_.nbytes() + sorted_rows_.nbytes() + offsets_.nbytes() + values_.nbytes();
}

std::string Slices::describe() const {
  const auto narrow = std::ranges::count(blocks(), 2, &SliceBlock::offset_size);
  return fmt::format("sorted slices of {} rows, {} of {} blocks with 16-bit columns", slice_rows,
                     narrow, blocks().size());
}

std::unique_ptr<Packing> pack_for_cpu(const Structure& structure, DType type) {
  return std::make_unique<Slices>(structure, type);
}

}  // namespace sennit::sparse
