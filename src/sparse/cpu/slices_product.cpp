// The product of the CPU's packed format, which slices.hpp describes.
#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/results.hpp"
#include "sparse/cpu/slices.hpp"

namespace sennit::sparse {

void Slices::multiply_working(const Product& product) const {
  const i64 size = size_of(product.working);
  Results results(product, partition_.block_count, partition_.pieces);
  cpu::parallel_ranges(partition_.block_count, results.work(values_.size()), [&](Range range) {
    WorkingValues working(values_, product);
    for (i64 index = range.begin; index < range.end; ++index) {
      const SliceBlock& block = blocks()[index];
      const BlockKernels& kernels = block_kernels(product.working, block.offset_size);
      const std::span<const SortedRow> rows(sorted_rows(block), block.rows);
      BlockEntries entries{working.of(block), bytes_of(offsets_) + block.first_offset, nullptr,
                           block.x_into};
      results.write(block, index, [&](i64 first_column, Panel panel, std::byte* sums) {
        entries.x = bytes_of(product.x) + (block.lowest_column * panel.pitch + first_column) * size;
        if (block.piece < 0) {
          return panel.pitch == 1 ? kernels.sum_slices(entries, rows, sums)
                                  : kernels.sum_panel_slices(entries, panel, rows, sums);
        }
        if (panel.pitch == 1) return kernels.sum_piece(entries, block.entries, sums);
        kernels.sum_panel_rows(entries, panel, std::array{static_cast<u16>(block.entries)}, sums);
      });
    }
  });
  results.finish_long_rows(records_in<const LongRow>(partition_.long_rows));
}

void Slices::multiply(const Product& product) {
  if (logging())
    log("cpu: matmul: {}, {} columns of {}", describe(), product.columns(),
        to_string(product.working));
  with_working_operands(product, [&](const Product& working) { multiply_working(working); });
}

}  // namespace sennit::sparse
