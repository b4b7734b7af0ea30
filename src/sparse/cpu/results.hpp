// Writing a product's output: the blocks' sums are scaled by alpha, and the other terms are added.
#pragma once

#include <complex>
#include <vector>

#include "sparse/cpu/kernels.hpp"
#include "sparse/division.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// Writes the output of a product that `with_working_operands` has prepared. Several threads may
/// write different blocks at once.
class Results {
 public:
  /// `pieces` is the number of pieces that the long rows are cut into.
  Results(const Product& product, i64 blocks, i64 pieces = 0);

  /// Calls `sum(first column, panel, sums)` for each panel of the output's columns, and writes out
  /// the block's sums that it computes. `index` is the block's number.
  void write(const RowBlock& block, i64 index, FunctionRef<void(i64, Panel, std::byte*)> sum);
  /// Adds up and writes the pieces of the long rows. It must be called after every block is
  /// written.
  void finish_long_rows(std::span<const LongRow> rows) const;

  /// The work of a product with this many entries, in bytes, for sharing it out among threads.
  i64 work(i64 entries) const;

 private:
  /// Takes the dot product of `dot_with` and one block's sums, and stores it in `dot_terms[index]`.
  void dot(Range rows, const std::byte* sums, i64 index) const;
  void finish(Range rows, Range columns, std::byte* sums) const;
  void finish_run(i64 place, i64 count, std::byte* sums) const;
  template <class T>
  void finish_each(Range rows, Range columns, const T* sums) const;

  const Product& product_;
  const BlockKernels& kernels_;
  i64 element_size_;
  std::byte* out_;
  /// Whether results can be written as contiguous runs: the factors are real, each row's results
  /// are adjacent, and there are no `out_rows`.
  bool has_runs_;
  bool is_dense_;
  bool streams_;
  /// Whether the sums are the results, so that kernels can write to the output itself.
  bool is_direct_;
  std::vector<std::byte> piece_sums_;
};

}  // namespace sennit::sparse
