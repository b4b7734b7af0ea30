// Packing, unpacking and launching the format that pages.h describes.
#include <fmt/format.h>

#include <atomic>
#include <bit>

#include "cpu/threads.hpp"
#include "sparse/gpu/launch.hpp"
#include "sparse/indices.hpp"
#include "sparse/packing.hpp"

namespace sennit::sparse {
namespace {

#define FUNCTION inline
#include "sparse/gpu/pages.h"
#undef FUNCTION

constexpr i64 most_block_rows = 1 << END_BITS;

/// Writes the block's table and codes, unless it touches too many pages.
template <class Column>
bool encode_pages(PagedBlock& block, const Column* columns, u16* codes) {
  // Where each page was last found, by its low bits. A guess is checked before it is used.
  std::array<u8, 512> guesses{};
  u32 used = 0;
  for (i64 i = 0; i < block.rows.entries; ++i) {
    const auto column = static_cast<u32>(columns[i]);
    const u32 first = column >> PAGE_BITS << PAGE_BITS;
    u8& page = guesses[(column >> PAGE_BITS) % guesses.size()];
    if (page >= used || block.pages[page] != first) {
      page = static_cast<u8>(std::find(block.pages, block.pages + used, first) - block.pages);
      if (page == PAGES) return false;
      if (page == used) block.pages[used++] = first;
    }
    codes[i] = static_cast<u16>(page << PAGE_BITS | (column - first));
  }
  return true;
}

template <class Column, class High>
void encode_whole(const RowBlock& block, const Column* columns, u16* codes, High* highs) {
  for (i64 i = 0; i < block.entries; ++i) {
    codes[i] = static_cast<u16>(columns[i] % ENDS_ROW);
    highs[i] = static_cast<High>(columns[i] >> CODE_BITS);
  }
}

/// Runs the pieces of long rows first, sorted by column, so that those that run together share
/// their part of `x`.
void order_pieces(std::vector<PagedBlock>& blocks, const Array& indices) {
  const auto is_piece = [](const PagedBlock& block) { return block.rows.piece >= 0; };
  const auto whole = std::stable_partition(blocks.begin(), blocks.end(), is_piece);
  visit_indices(indices, [&](const auto* columns) {
    std::ranges::stable_sort(blocks.begin(), whole, {}, [&](const PagedBlock& block) {
      return columns[block.rows.first_entry + block.rows.entries / 2];
    });
  });
}

/// The format's structure on the CPU.
struct Encoding {
  i64 lane;
  Array row_ends;
  Array codes;
  Array highs;

  u16* codes_of(const RowBlock& block) const { return codes.data<u16>() + block.first_entry; }
  i64 lanes_in(const RowBlock& block) const {
    return ceil_div(block.first_entry % lane + block.entries, lane);
  }

  template <class Visitor>
  void visit_highs(const PagedBlock& block, const Visitor& visit) const {
    const i64 first = block.first_high * lane + block.rows.first_entry % lane;
    highs.dtype() == DType::uint16 ? visit(highs.data<u16>() + first)
                                   : visit(highs.data<u64>() + first);
  }

  /// Marks and records the rows' ends. Returns the most that fall in one lane.
  int mark_rows(const Array& indptr, const RowBlock& block) const {
    u16 piece_end = 0;
    u16* ends = block.piece < 0 ? row_ends.data<u16>() + block.first_row : &piece_end;
    u16* block_codes = codes_of(block);
    find_row_ends(indptr, block, ends);
    const int log_lane = std::countr_zero(static_cast<u64>(lane));
    int earlier = 0;
    int most = 0;
    for (i64 row = 0, begin = 0, last_lane = -1; row < block.rows; ++row) {
      const i64 end = ends[row];
      if (std::exchange(begin, end) == end) continue;
      const i64 this_lane = (block.first_entry + end - 1) >> log_lane;
      earlier = std::exchange(last_lane, this_lane) == this_lane ? earlier + 1 : 0;
      most = std::max(most, earlier + 1);
      ends[row] |= earlier << END_BITS;
      block_codes[end - 1] |= ENDS_ROW;
    }
    return most;
  }

  Encoding to(const Device& device) const {
    return {lane, row_ends.to(device), codes.to(device), highs.to(device)};
  }
};

class Pages final : public Packing {
 public:
  Pages(const Structure& structure, DType type, const Device& device)
      : columns_(structure.columns), entries_(structure.indices.size()) {
    const gpu::Limits& limits = gpu::gpu_of(device).limits();
    // The longest lanes whose blocks fit in shared memory, whatever they are multiplied by.
    const bool roomy = limits.shared_bytes >= 48 * KiB && size_of(type) < 16;
    const Encoding encoding = encode(structure, roomy ? 8 : 4, device);
    encoding_ = encoding.to(device);
    chunk_ = std::min(encoding.lane, 16 / size_of(type));
    const i64 tiles = ceil_div(entries_, TILE_LANES * encoding.lane);
    values_ = empty({tiles, encoding.lane / chunk_, TILE_LANES, chunk_}, type, device);
  }

  std::unique_ptr<Packing> clone() const override {
    auto twin = std::make_unique<Pages>(*this);
    twin->values_ = copy(values_);
    return twin;
  }

  void multiply(const Product& product) override {
    ProductLaunch launch(product, values_.dtype(), entries_);
    const PagedVariant variant{launch.variant,
                               launch.panel,
                               static_cast<u8>(encoding_.lane),
                               static_cast<u8>(chunk_),
                               launch.panel.width > 0 ? u8{0} : most_ends_,
                               encoding_.highs.dtype()};
    launch.run(launch.gpu.kernels().get(variant), *partition_,
               {&encoding_.row_ends, &encoding_.codes, &encoding_.highs, &values_}, scratch_);
  }

  void set_values(const Array& values) override {
    for_each_part(values, [](const Array& plain, const Array& packed) { copy(plain, packed); });
  }

  Array values() const override {
    Array plain = empty({entries_}, values_.dtype(), values_.device());
    for_each_part(plain, [](const Array& part, const Array& packed) { copy(packed, part); });
    return plain;
  }

  Structure structure() const override {
    const Encoding host = encoding_.to(Device());
    const Array blocks = partition_->blocks.to(Device());
    const Array long_rows = partition_->long_rows.to(Device());
    Structure result = blank_structure(host.row_ends.size(), columns_, entries_);
    cpu::parallel_each(records_in<const PagedBlock>(blocks), nbytes(),
                       [&](const PagedBlock& block) {
                         visit_indices(result.indices, [&](auto* columns) {
                           decode(host, block, columns + block.rows.first_entry);
                         });
                         u16 ends[most_block_rows];
                         const u16* records = host.row_ends.data<u16>() + block.rows.first_row;
                         for (i64 row = 0; row < block.rows.rows; ++row)
                           ends[row] = records[row] % most_block_rows;
                         restore_row_ends(result.indptr, block.rows, ends, long_rows);
                       });
    return result;
  }

  i64 nbytes() const override {
    return partition_->nbytes() + encoding_.row_ends.nbytes() + encoding_.codes.nbytes() +
           encoding_.highs.nbytes() + values_.nbytes();
  }

  std::string describe() const override {
    return fmt::format("lanes of {} entries, {} of {} blocks with 16-bit columns", encoding_.lane,
                       paged_blocks_, partition_->block_count);
  }

 private:
  Encoding encode(const Structure& structure, i64 lane, const Device& device) {
    // A block may start in the middle of a lane.
    const Division division =
        divide_rows(structure.indptr, (gpu::gpu_of(device).limits().threads - 1) * lane);
    std::vector<PagedBlock> blocks;
    blocks.reserve(division.blocks.size());
    for (const RowBlock& rows : division.blocks) blocks.push_back({rows, 0, {}});
    Encoding encoding{lane,
                      empty({structure.indptr.size() - 1}, DType::uint16, Device()),
                      empty({round_up(entries_, lane)}, DType::uint16, Device()),
                      {}};
    const auto for_each_block = [&](const auto& visit) {
      visit_indices(structure.indices, [&](const auto* columns) {
        cpu::parallel_each(
            std::span(blocks), structure.indices.nbytes() + structure.indptr.nbytes(),
            [&](PagedBlock& block) { visit(block, columns + block.rows.first_entry); });
      });
    };

    const bool narrow = index_type(columns_) == DType::int32;
    for_each_block([&](PagedBlock& block, const auto* columns) {
      if (narrow && encode_pages(block, columns, encoding.codes_of(block.rows)))
        block.first_high = -1;
    });
    i64 high_lanes = 0;
    for (PagedBlock& block : blocks) {
      if (block.first_high == 0)
        block.first_high = std::exchange(high_lanes, high_lanes + encoding.lanes_in(block.rows));
      paged_blocks_ += block.first_high < 0 ? 1 : 0;
    }
    encoding.highs = empty({high_lanes * lane}, narrow ? DType::uint16 : DType::uint64, Device());

    std::atomic<u32> end_counts = 1U << 1;
    for_each_block([&](const PagedBlock& block, const auto* columns) {
      if (block.first_high >= 0) {
        encoding.visit_highs(block, [&](auto* highs) {
          encode_whole(block.rows, columns, encoding.codes_of(block.rows), highs);
        });
      }
      end_counts |= 1U << encoding.mark_rows(structure.indptr, block.rows);
    });
    most_ends_ =
        static_cast<u8>(std::bit_ceil(static_cast<u32>(std::bit_width(end_counts.load())) - 1));
    order_pieces(blocks, structure.indices);
    partition_.emplace(blocks, division, device);
    return encoding;
  }

  template <class Column>
  static void decode(const Encoding& encoding, const PagedBlock& block, Column* columns) {
    const u16* codes = encoding.codes_of(block.rows);
    if (block.first_high >= 0) {
      return encoding.visit_highs(block, [&](const auto* highs) {
        for (i64 i = 0; i < block.rows.entries; ++i)
          columns[i] = static_cast<Column>(whole_column(highs[i], codes[i]));
      });
    }
    for (i64 i = 0; i < block.rows.entries; ++i) {
      columns[i] = static_cast<Column>(paged_column(block.pages[page_of(codes[i])], codes[i]));
    }
  }

  /// Pairs views of a plain vector with their places among the values: the whole tiles, then the
  /// last tile's whole lanes, the last lane's whole chunks, and the rest.
  void for_each_part(const Array& plain,
                     FunctionRef<void(const Array&, const Array&)> visit) const {
    Array packed = values_.permute({0, 2, 1, 3});
    for (i64 done = 0; done < entries_;) {
      const i64 whole = (entries_ - done) / (packed.size() / packed.shape(0));
      const Array part = packed.slice(0, {0, whole});
      visit(plain.slice(0, {done, done + part.size()}).reshape(part.shape()), part);
      done += part.size();
      if (done < entries_) packed = packed[whole];
    }
  }

  i64 columns_;
  i64 entries_;
  i64 paged_blocks_ = 0;
  u8 most_ends_ = 0;
  /// The values in one load.
  i64 chunk_ = 0;
  std::optional<Partition> partition_;
  Encoding encoding_{};
  Array values_;
  Scratch scratch_;
};

}  // namespace

std::unique_ptr<Packing> pack_for_gpu(const Structure& structure, DType type,
                                      const Device& device) {
  return std::make_unique<Pages>(structure, type, device);
}

}  // namespace sennit::sparse
