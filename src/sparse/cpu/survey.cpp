#include "sparse/cpu/survey.hpp"

#include "cpu/threads.hpp"
#include "sparse/cpu/kernels.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

/// Chooses the cache to prefetch `x` into, from a sample of the block's entries. Entries that lie
/// on diagonals or close together need no prefetching.
template <class Column>
cpu::Cache cache_for_plain_x(const Column* columns, const RowBlock& block) {
  constexpr i64 samples = 16;
  constexpr i64 short_row = 32;
  const i64 middle = block.entries / 2;
  const i64 length = ceil_div(block.entries, block.rows);
  if (middle < samples + (length < short_row ? length : 0)) return cpu::Cache::none;
  int on_diagonals = 0;
  int far = 0;
  int scattered = 0;
  for (i64 i = middle - samples; i < middle; ++i) {
    on_diagonals += length < short_row && columns[i + length] - 1 == columns[i];
    const i64 gap = std::abs(i64{columns[i + 1]} - columns[i]);
    far += gap > 16;
    scattered += gap > 64;
  }
  if (length < short_row ? on_diagonals >= samples * 3 / 4 : far <= samples / 2)
    return cpu::Cache::none;
  return scattered >= samples * 3 / 4 ? cpu::Cache::second : cpu::Cache::first;
}

template <class Column>
std::vector<StencilRun> find_stencil_runs(const Column* columns, const RowBlock& block,
                                          const u16* ends) {
  // A shorter run saves less than it costs to interrupt the loop over the rows around it.
  constexpr i64 least_rows = 2 * slice_rows;
  constexpr i64 least_entries = 256;
  const auto begin_of = [&](i64 row) -> i64 { return row == 0 ? 0 : ends[row - 1]; };
  const auto continues = [&](i64 row) {
    const i64 begin = ends[row - 1];
    const i64 length = begin - begin_of(row - 1);
    if (ends[row] - begin != length || length == 0 || length > longest_stencil) return false;
    Column strays = 0;
    for (i64 i = begin; i < begin + length; ++i) strays |= columns[i] - columns[i - length] - 1;
    return strays == 0;
  };
  std::vector<StencilRun> runs;
  // Only one row in `least_rows - 1` is probed. Any run that is long enough includes a probed row
  // and the row before it.
  for (i64 probe = 1, taken = 0; probe < block.rows; probe += least_rows - 1) {
    if (!continues(probe)) continue;
    i64 first = probe - 1;
    while (first > taken && continues(first)) --first;
    while (probe < block.rows && continues(probe)) ++probe;
    if (probe - first < least_rows || begin_of(probe) - begin_of(first) < least_entries) continue;
    runs.push_back({static_cast<u16>(first), static_cast<u16>(probe - first),
                    static_cast<u16>(begin_of(first)),
                    static_cast<u16>(ends[first] - begin_of(first))});
    taken = probe;
  }
  return runs;
}

}  // namespace

Survey::Survey(const Structure& structure, const Partition& blocks)
    : partition(blocks), findings(static_cast<std::size_t>(blocks.block_count)) {
  const auto records = records_in<const RowBlock>(partition.blocks);
  const auto span_of = block_kernels(DType::float32, size_of(structure.indices.dtype())).span_of;
  cpu::parallel_each(records, 2 * structure.indices.nbytes(), [&](const RowBlock& block) {
    BlockSurvey& found = findings[&block - records.data()];
    u16 ends[plain_block_entries];
    find_row_ends(structure.indptr, block, ends);
    visit_indices(structure.indices, [&](const auto* all) {
      const auto* columns = all + block.first_entry;
      found.columns = span_of(reinterpret_cast<const std::byte*>(columns), block.entries);
      const bool has_more =
          block.first_entry + block.entries + padded_step + gather_distance <= structure.entries();
      found.x_into = has_more ? cache_for_plain_x(columns, block) : cpu::Cache::none;
      found.runs = find_stencil_runs(columns, block, ends);
    });
  });
}

}  // namespace sennit::sparse
