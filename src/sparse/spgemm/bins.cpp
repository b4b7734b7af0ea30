#include "sparse/spgemm/bins.hpp"

#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"

namespace sennit::sparse {
namespace {

constexpr int log_warp = 5;
/// Teams within a warp share groups of this size. A processor holds only so many groups, and groups
/// of one warp would leave half of it idle.
constexpr int log_shared_group = 7;

}  // namespace

RowBins::RowBins(const Expr& sizes, int most_log_team, DType index) {
  Expr bin = astype(sizes > 0, DType::uint8);
  for (int log_team = LEAST_LOG_TEAM; log_team < most_log_team; ++log_team)
    bin = bin + (sizes > (ENTRIES_PER_LANE << log_team));
  const int bins = most_log_team - LEAST_LOG_TEAM + 2;
  const auto sorted = primitives::sort_with_positions(bin, {}, index);
  list = sorted.values;
  starts_ = primitives::bucket_offsets(sorted.keys, bins).to_vector<i64>();
}

void RowBins::for_each(FunctionRef<void(int, Range)> visit) const {
  for (int bin = 1; bin + 1 < std::ssize(starts_); ++bin) {
    if (starts_[bin] < starts_[bin + 1])
      visit(LEAST_LOG_TEAM + bin - 1, {starts_[bin], starts_[bin + 1]});
  }
}

TeamLaunch::TeamLaunch(StructureKernel kernel, const CsrArrays& a, int log_team, i64 tasks)
    : variant(kernel, a, kernel == StructureKernel::sum_products ? a.data.dtype() : DType::uint32) {
  const int log_crew = std::max(log_team, log_warp);
  const bool shares_group = log_crew == log_warp && primitives::has_warps(gpu::gpu_of(a.data));
  const int log_threads =
      shares_group ? std::min<int>(log_shared_group, variant.group.log_threads) : log_crew;
  variant.option = static_cast<u8>(log_crew);
  variant.group.log_threads = static_cast<u8>(log_threads);
  groups = ceil_div(tasks, i64{1} << (log_threads - log_team));
}

RowTasks::RowTasks(const Array& rows, const Expr& counts)
    : offsets(primitives::offsets_from_counts(counts)),
      owners(expand_rows(offsets, offsets[-1].item<i64>())),
      rows(spread(rows)),
      ordinals(arange(0, owners.size(), 1, DType::int64, rows.device()) - spread(offsets)) {}

Array RowTasks::spread(const Array& per_row) const { return primitives::gather(per_row, owners); }

}  // namespace sennit::sparse
