// The CPU's packed format. A block's rows are sorted by length and grouped into slices of eight.
// The eight rows' entries are interleaved as far as the shortest reaches, so one loop sums them all
// with no branch to mispredict. The rest of the longer rows follows, so nothing is padded.
#pragma once

#include "sparse/cpu/kernels.hpp"
#include "sparse/division.hpp"
#include "sparse/packing.hpp"

namespace sennit::sparse {

struct SliceBlock : RowBlock {
  /// Columns are stored as offsets from `lowest_column`, of `offset_size` bytes: 2, 4 or 8.
  i64 lowest_column;
  i64 offset_size;
  /// Where the block's offsets start in the array of offsets, in bytes.
  i64 first_offset;
  /// The cache that `x` is prefetched into, if enough of its reads would miss the near caches.
  cpu::Cache x_into;
};

/// Where a row's entries are stored in its block: first the interleaved ones, and then the rest.
struct RowPlaces {
  i64 first_interleaved;
  i64 interleaved;
  i64 first_remaining;
  i64 length;

  /// Calls `visit(position in the row, place)`.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (i64 i = 0; i < interleaved; ++i) visit(i, first_interleaved + i * slice_rows);
    for (i64 i = interleaved; i < length; ++i) visit(i, first_remaining + i - interleaved);
  }
};

class Slices final : public Packing {
 public:
  Slices(const Structure& structure, DType type);

  std::unique_ptr<Packing> clone() const override {
    auto twin = std::make_unique<Slices>(*this);
    twin->values_ = copy(values_);
    return twin;
  }
  void multiply(const Product& product) override;
  void set_values(const Array& values) override;
  Array values() const override;
  Structure structure() const override;
  i64 nbytes() const override;
  std::string describe() const override;

 private:
  std::span<const SliceBlock> blocks() const {
    return records_in<const SliceBlock>(partition_.blocks);
  }
  /// The block's rows, sorted by length. A piece of a long row has no such records.
  SortedRow* sorted_rows(const RowBlock& block) const {
    return records_in<SortedRow>(sorted_rows_).data() + block.first_row;
  }

  /// Calls `visit(row in the block, RowPlaces)`, in the order of storage.
  template <class Visitor>
  void for_each_row(const RowBlock& block, Visitor visit) const {
    if (block.piece >= 0) return visit(0, RowPlaces{0, 0, 0, block.entries});
    const SortedRow* rows = sorted_rows(block);
    for (i64 first = 0, place = 0; first < block.rows; first += slice_rows) {
      const i64 count = std::min(slice_rows, block.rows - first);
      const i64 interleaved = count == slice_rows ? rows[first].length : 0;
      const i64 slice = place;
      place += interleaved * slice_rows;
      for (i64 i = 0; i < count; ++i) {
        const i64 length = rows[first + i].length;
        visit(rows[first + i].row, RowPlaces{slice + i, interleaved, place, length});
        place += length - interleaved;
      }
    }
  }

  /// Calls `visit` with a pointer to the block's column offsets.
  template <class Visitor>
  void visit_offsets(const SliceBlock& block, const Visitor& visit) const {
    std::byte* first = bytes_of(offsets_) + block.first_offset;
    if (block.offset_size == 2) return visit(reinterpret_cast<u16*>(first));
    if (block.offset_size == 4) return visit(reinterpret_cast<u32*>(first));
    visit(reinterpret_cast<u64*>(first));
  }

  /// Calls `visit(position in CSR's order, position in storage)`, both counted from the block's
  /// start.
  template <class Visitor>
  void for_each_entry(const RowBlock& block, const Visitor& visit) const;
  /// Where each of the block's rows starts in CSR's order, and where the last ends.
  void find_starts(const RowBlock& block, u16* starts) const;
  void move_values(const Array& plain, bool packing) const;
  void flag_diagonals(const SliceBlock& block) const;
  void multiply_working(const Product& product) const;

  i64 columns_;
  Partition partition_;
  Array sorted_rows_;
  Array offsets_;
  Array values_;
};

}  // namespace sennit::sparse
