// The structure of a CSR matrix, and what is derived from it on first use.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "sparse/division.hpp"

namespace sennit::sparse {

class Pattern {
 public:
  /// The arrays are plain, valid and on one device.
  Pattern(Array indptr, Array indices, i64 columns, std::optional<Array> positions = {})
      : indptr(std::move(indptr)),
        indices(std::move(indices)),
        positions(std::move(positions)),
        columns(columns) {}

  i64 rows() const { return indptr.size() - 1; }
  i64 entries() const { return indices.size(); }

  /// Blocks of at most `capacity` entries and as many rows. Made on first use.
  const Partition& partition(i64 capacity);
  /// Made on first use. Its `positions` lead to this pattern's values.
  Pattern& transposed();

  const Array indptr;
  const Array indices;
  /// Where each entry's value is, if not at the entry's own position.
  const std::optional<Array> positions;
  const i64 columns;

 private:
  std::mutex mutex_;
  std::map<i64, Partition> partitions_;
  std::unique_ptr<Pattern> transposed_;
};

}  // namespace sennit::sparse
