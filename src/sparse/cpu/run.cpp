#include "sparse/cpu/run.hpp"

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/results.hpp"
#include "sparse/cpu/survey.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

class PlainProduct {
 public:
  PlainProduct(Pattern& pattern, const Array& values, const Product& product)
      : pattern_(pattern),
        survey_(pattern.survey()),
        blocks_(records_in<const RowBlock>(survey_.partition.blocks)),
        values_(values),
        product_(product),
        element_size_(size_of(product.working)),
        column_size_(size_of(pattern.indices.dtype())),
        kernels_(block_kernels(product.working, column_size_)) {}

  void run() const {
    Results results(product_, std::ssize(blocks_), survey_.partition.pieces);
    const bool x_is_far = cpu::outgrows_near_caches(product_.x.nbytes());
    cpu::parallel_ranges(std::ssize(blocks_), results.work(pattern_.entries()), [&](Range range) {
      WorkingValues working(values_, product_);
      for (i64 index = range.begin; index < range.end; ++index) {
        const RowBlock& block = blocks_[index];
        BlockEntries entries{working.of(block), columns_of(block), nullptr,
                             x_is_far ? survey_.findings[index].x_into : cpu::Cache::none};
        if (index + 1 < range.end) prefetch(index + 1);
        results.write(block, index, [&](i64 first_column, Panel panel, std::byte* sums) {
          entries.x = bytes_of(product_.x) + first_column * element_size_;
          if (panel.pitch == 1) return sum_block(index, entries, sums);
          u16 ends[plain_block_entries];
          kernels_.sum_panel_rows(entries, panel, find_row_ends(pattern_.indptr, block, ends),
                                  sums);
        });
      }
    });
    results.finish_long_rows(records_in<const LongRow>(survey_.partition.long_rows));
  }

 private:
  const std::byte* columns_of(const RowBlock& block) const {
    return bytes_of(pattern_.indices) + block.first_entry * column_size_;
  }

  /// Walks a block in order. It calls `within(run)` for each stencil run, and `between(rows,
  /// entries)` for the rows outside them.
  template <class Between, class Within>
  void for_each_part(i64 index, const Between& between, const Within& within) const {
    const RowBlock& block = blocks_[index];
    i64 row = 0;
    i64 entry = 0;
    for (const StencilRun& run : survey_.findings[index].runs) {
      if (row < run.first_row) between(Range{row, run.first_row}, Range{entry, run.first_entry});
      within(run);
      row = run.first_row + run.rows;
      entry = run.first_entry + run.rows * run.length;
    }
    if (row < block.rows) between(Range{row, block.rows}, Range{entry, block.entries});
  }

  /// Prefetches a block's row offsets, and the columns that are read between jumps over stencil
  /// runs. The kernels prefetch what they read in order, but cannot foresee those jumps.
  void prefetch(i64 index) const {
    const RowBlock& block = blocks_[index];
    const bool skips = !survey_.findings[index].runs.empty() && product_.columns() == 1;
    const auto prefetch_columns = [&](i64 first, i64 count) {
      cpu::prefetch(cpu::address_of(columns_of(block), first * column_size_),
                    count * column_size_ + cpu::cache_line);
    };
    const auto between = [&](Range rows, Range entries) {
      const i64 size = size_of(pattern_.indptr.dtype());
      cpu::prefetch(
          cpu::address_of(bytes_of(pattern_.indptr), (block.first_row + rows.begin + 1) * size),
          rows.size() * size);
      if (skips) prefetch_columns(entries.begin, entries.size());
    };
    if (!skips) return between({0, block.rows}, {});
    for_each_part(index, between,
                  [&](const StencilRun& run) { prefetch_columns(run.first_entry, run.length); });
  }

  void sum_block(i64 index, const BlockEntries& entries, std::byte* sums) const {
    for_each_part(
        index,
        [&](Range rows, Range span) {
          u16 ends[plain_block_entries];
          kernels_.sum_rows(entries, span.begin,
                            find_row_ends(pattern_.indptr, blocks_[index], rows, ends),
                            sums + rows.begin * element_size_);
        },
        [&](const StencilRun& run) {
          kernels_.sum_stencil(entries, run.first_entry, run.rows, run.length,
                               sums + run.first_row * element_size_);
        });
  }

  const Pattern& pattern_;
  const Survey& survey_;
  std::span<const RowBlock> blocks_;
  const Array& values_;
  const Product& product_;
  i64 element_size_;
  i64 column_size_;
  const BlockKernels& kernels_;
};

}  // namespace

void multiply_on_cpu(Pattern& pattern, const Array& values, const Product& product) {
  if (logging()) {
    log("cpu: matmul: CSR in {} blocks, {} columns of {}", pattern.survey().partition.block_count,
        product.columns(), to_string(product.working));
  }
  with_working_operands(
      product, [&](const Product& working) { PlainProduct(pattern, values, working).run(); });
}

}  // namespace sennit::sparse
