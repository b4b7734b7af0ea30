// Where a product's sums go: through its factors, into its output.
#pragma once

#include <complex>
#include <vector>

#include "sparse/cpu/kernels.hpp"
#include "sparse/division.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// For a product that `with_working_operands` has prepared. Threads may finish different blocks.
class Results {
 public:
  /// `pieces` are those of the long rows.
  Results(const Product& product, i64 blocks, i64 pieces = 0);

  /// Calls `sum(first column, panel, sums)` for each panel of a block's columns, and writes the
  /// sums that it leaves. `index` is the block's place among all of them.
  void write(const RowBlock& block, i64 index, FunctionRef<void(i64, Panel, std::byte*)> sum);
  /// Once every block is written.
  void finish_long_rows(std::span<const LongRow> rows) const;

  /// In bytes, for sharing a matrix of this many entries out among threads.
  i64 work(i64 entries) const;

 private:
  void finish(Range rows, Range columns, std::byte* sums) const;
  void finish_run(i64 place, i64 count, std::byte* sums) const;
  template <class T>
  void finish_each(Range rows, Range columns, const T* sums) const;

  const Product& product_;
  const BlockKernels& kernels_;
  i64 size_;
  std::byte* out_;
  /// Whether the factors are real, and each row's results are adjacent.
  bool has_runs_;
  bool is_dense_;
  bool streams_;
  /// Whether the sums are the results, so that kernels can write to the output itself.
  bool is_direct_;
  std::vector<std::byte> piece_sums_;
};

}  // namespace sennit::sparse
