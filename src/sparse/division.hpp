// Cutting a matrix's rows into blocks of even work.
#pragma once

#include <vector>

#include "core/storage.hpp"
#include "sennit/creation.hpp"

namespace sennit::sparse {

#include "sparse/blocks.h"

/// A matrix's blocks and long rows. They depend only on the structure and the blocks' capacity, so
/// sums are made in the same order whatever runs them.
struct Division {
  std::vector<RowBlock> blocks;
  std::vector<LongRow> long_rows;
  i64 pieces = 0;
};

/// Consecutive rows that make one block, or one row that is too long for a block.
struct RowSpan {
  Range rows;
  Range entries;
  i64 longest_row;
};

/// Cuts rows into spans of at most `capacity` entries and `capacity` rows. A longer row is a span
/// by itself.
std::vector<RowSpan> find_spans_on_gpu(const Array& indptr, i64 capacity);

/// Cuts rows into blocks of at most `capacity` entries and `capacity` rows. `indptr` is plain, and
/// may be on any device.
Division divide_rows(const Array& indptr, i64 capacity);

/// Where each of a block's rows ends, counted from the block's first entry.
std::span<u16> find_row_ends(const Array& indptr, const RowBlock& block, Range rows, u16* ends);
inline std::span<u16> find_row_ends(const Array& indptr, const RowBlock& block, u16* ends) {
  return find_row_ends(indptr, block, {0, block.rows}, ends);
}

/// The reverse of `find_row_ends`: writes a block's part of an `indptr` whose first element is
/// already 0. `long_rows` are a Partition's, on the CPU.
void restore_row_ends(const Array& indptr, const RowBlock& block, const u16* ends,
                      const Array& long_rows);

/// Copies records to a device as an array of bytes, for its kernels to read.
template <class Record>
Array bytes_on(const std::vector<Record>& records, const Device& device) {
  const Dims shape{std::ssize(records) * i64{sizeof(Record)}};
  return copy(wrap(reinterpret_cast<const u8*>(records.data()), shape),
              empty(shape, DType::uint8, device));
}

/// A Division, stored in arrays on a device so that kernels can read it.
struct Partition {
  /// `records` are the blocks, or a format's own records for them.
  template <class Record>
  Partition(const std::vector<Record>& records, const Division& division, const Device& device)
      : Partition(bytes_on(records, device), division) {}
  Partition(const Array& records, const Division& division)
      : blocks(records),
        long_rows(bytes_on(division.long_rows, records.device())),
        block_count(std::ssize(division.blocks)),
        long_row_count(std::ssize(division.long_rows)),
        pieces(division.pieces) {}

  i64 nbytes() const { return blocks.nbytes() + long_rows.nbytes(); }

  Array blocks;
  Array long_rows;
  i64 block_count;
  i64 long_row_count;
  i64 pieces;
};

/// Views a contiguous array on the CPU as records.
template <class Record>
std::span<Record> records_in(const Array& array) {
  return {reinterpret_cast<Record*>(bytes_of(array)),
          static_cast<std::size_t>(array.nbytes()) / sizeof(Record)};
}

}  // namespace sennit::sparse
